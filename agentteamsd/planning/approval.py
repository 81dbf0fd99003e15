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

# Both go by the name that the host gives an agent, in lower case.
Powers = Mapping[str, Power]  # of the orchestrator, and of any agent that starts programs
Gains = dict[str, list[str]]  # in words, for a person to approve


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
        listed = brief.write_policy_frameworks or brief.targets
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
    recorded = on[Framework(covered[0])].policy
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


def _followed(powers: Iterable[Power]) -> Powers:
    return {
        power.name.lower(): replace(power, routes=())
        for power in powers
        if power.launches or power.name.lower() == ORCHESTRATOR
    }


def approved_powers(tree: Tree, memo: Memo, target: Target, approval: Approval | None) -> Powers:
    """With none stored, those of the files on disk."""
    if approval and target.framework in approval.powers:
        return approval.powers[target.framework]
    found = inspect_all(target, tree.folder(target.folder) or {}, memo, "all")
    return _followed(seen.power for seen in found.values() if seen.power)


def gains(before: Powers, rendered: Rendered, target: Target, baseline: Brief | None) -> Gains:
    """`baseline` is the policy that may not be loosened, if there is one."""
    after, switch = powers_rendered(rendered), target.switch
    found = {name: new_launches(before.get(name), after[name], switch=switch) for name in after}
    guarded = switch and baseline and baseline.covers(target.framework)
    # While a source is broken, an orchestrator that is missing may not have been removed.
    if guarded and (ORCHESTRATOR in after or not rendered.waiting):
        found[ORCHESTRATOR] = new_capabilities(before.get(ORCHESTRATOR), after.get(ORCHESTRATOR))
    return {name: changes for name, changes in found.items() if changes}


def held_paths(gained: Gains, rendered: Rendered, target: Target) -> frozenset[str]:
    """A host's name for an agent need not be that of its file."""
    outputs = rendered.outputs.values() if gained else ()
    paths = {each.path for each in outputs if each.power and each.power.name.lower() in gained}
    if ORCHESTRATOR in gained:  # it may be its removal that waits
        paths.add(f"{target.folder}/{ORCHESTRATOR}{target.host.suffix}")
    return frozenset(paths)
