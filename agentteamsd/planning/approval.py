"""What a person last approved, and what in a new render goes beyond it."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from agentteamsd.model.agent import ORCHESTRATOR, Framework
from agentteamsd.model.brief import SWITCH, Brief
from agentteamsd.model.files import Tree
from agentteamsd.model.power import Power
from agentteamsd.model.value import Value
from agentteamsd.planning.build_log import BuildLog
from agentteamsd.planning.inspection import inspect_all
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.plan import Target
from agentteamsd.planning.render import Rendered
from agentteamsd.policy.loosening import new_capabilities, new_launches

# By slug, for the agents that we follow: the orchestrator, and any that start programs.
Powers = Mapping[str, Power]


class Approval(Value, frozen=True):
    brief: Brief
    brief_path: str
    powers: Mapping[Framework, Powers] = {}


def without_framework(approval: Approval, framework: Framework) -> Approval:
    """The approval once a person has ejected a host: dropping it from the brief is no loosening."""
    brief, sync = approval.brief, approval.brief.sync
    if sync:
        rest = tuple(target for target in sync.targets if target is not framework)
        brief = replace(brief, sync=replace(sync, targets=rest))
    if brief.covers(framework):
        listed = brief.write_policy_frameworks or (brief.sync.targets if brief.sync else ())
        covered = tuple(name for name in listed if name != framework)
        brief = replace(brief, write_policy_frameworks=covered) if covered else Brief(brief.sync)
    powers = {each: power for each, power in approval.powers.items() if each is not framework}
    return Approval(brief, approval.brief_path, powers)


def policy_on_disk(wanted: Brief, logs: Mapping[Framework, BuildLog]) -> Brief | None:
    """With no approval stored: `wanted`, but with the policy that the teams were rendered with."""
    on = {framework: log for framework, log in logs.items() if log.switch and not log.damage}
    covered = tuple(name for name in ("claude", "codex") if name in on)
    if not covered:
        return None
    recorded = on[Framework(covered[0])].record.policy or Brief(privilege_profile="confined")
    still_covered = all(wanted.covers(Framework(name)) for name in covered)
    return replace(
        wanted,
        write_policy=SWITCH,
        write_policy_frameworks=wanted.write_policy_frameworks if still_covered else covered,
        privilege_profile=recorded.privilege_profile,
        mcp_grants=recorded.mcp_grants,
        agent_policies={
            slug: wanted.agent_policies.get(slug, empty)
            for slug, empty in recorded.agent_policies.items()
        },
    )


def powers_rendered(rendered: Rendered) -> Powers:
    return _followed(output.power for output in rendered.outputs.values() if output.power)


def powers_on_disk(tree: Tree, memo: Memo, target: Target) -> Powers:
    found = inspect_all(target, tree.folder(target.folder) or {}, memo, "all")
    return _followed(seen.power for seen in found.values() if seen.power)


def _followed(powers: Iterable[Power]) -> Powers:
    return {
        power.name.lower(): replace(power, routes=())
        for power in powers
        if power.launches or power.name.lower() == ORCHESTRATOR
    }


def gains(before: Powers, after: Powers, *, guarded: bool, complete: bool) -> dict[str, list[str]]:
    """By slug. `guarded`: the team is under the switch. `complete`: no source is broken."""
    found = {slug: new_launches(before.get(slug), power) for slug, power in after.items()}
    if guarded and (complete or ORCHESTRATOR in after):
        found[ORCHESTRATOR] = new_capabilities(before.get(ORCHESTRATOR), after.get(ORCHESTRATOR))
    return {slug: changes for slug, changes in found.items() if changes}
