"""Turns a team into the files that one target should hold, and audits those bytes."""

import msgspec
from msgspec.structs import replace

from agentteamsd.frameworks.host import Context
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import ORCHESTRATOR, Agent, Framework
from agentteamsd.model.files import File
from agentteamsd.model.finding import Finding, Refusal, error, errors_in, warning
from agentteamsd.model.power import Power
from agentteamsd.model.results import PlacedAgent
from agentteamsd.model.value import Value
from agentteamsd.planning.build_log import Written
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.plan import Target
from agentteamsd.planning.source import Team
from agentteamsd.policy import section_text
from agentteamsd.policy.grants import reader_for
from agentteamsd.policy.narrow import under_switch
from agentteamsd.policy.rules import CODE, violations


class Output(Value, frozen=True):
    path: str
    file: File
    written: Written  # its line in the build-log
    agent: PlacedAgent | None = None
    power: Power | None = None  # left out where nothing could start a program or break a policy


class Rendered(Value, frozen=True):
    outputs: dict[str, Output]  # by path
    agents: list[PlacedAgent]
    findings: list[Finding]
    waiting: frozenset[str]  # sources, as the build-log names them, whose last output stays


Outcome = tuple[Output | None, tuple[Finding, ...]]


def render_team(team: Team, target: Target, memo: Memo, purpose: str = "wanted") -> Rendered:
    """Briefs that take turns each need a `purpose`, or each would push the other out of `memo`."""
    outcomes = memo.map(
        (purpose, team.folder, team.framework, target.folder, target.framework),
        team.revisions,
        lambda each: render_agent(team.agents[each.slug], each.teammates, team, target),
        given=(msgspec.json.encode(target.brief), target.brief_path),
    )
    outputs = {output.path: output for output, _ in outcomes if output}
    findings = [finding for _, found in outcomes for finding in found]
    agents = [output.agent for output in outputs.values() if output.agent]
    pairs = zip(team.revisions, outcomes, strict=True) if len(agents) < len(outcomes) else ()
    failed = (revision.path for revision, (output, _) in pairs if output is None)
    waiting = frozenset(map(team.recorded, [*team.broken, *failed]))
    if target.host.bundle:
        if team.instructions and team.instructions.text is None:
            waiting |= {team.instructions.path}
        whole = _bundled(team, target, outputs)
        outputs, agents = {whole.path: whole}, [replace(each, path=whole.path) for each in agents]
    if target.switch:
        page = side_file(target, section_text.REFERENCE_PATH, section_text.REFERENCE.encode())
        outputs[page.path] = page
    return Rendered(outputs, agents, findings + _strays(team, target), waiting)


def side_file(
    target: Target, relative: str, content: bytes, source: str = "", origin: str = ""
) -> Output:
    file = File.of(content)
    return Output(f"{target.folder}/{relative}", file, Written(source, origin, file.digest))


def render_agent(agent: Agent, teammates: tuple[str, ...], team: Team, target: Target) -> Outcome:
    host, brief = target.host, target.brief
    path = f"{target.folder}/{agent.slug}{host.suffix}"
    findings: list[Finding] = []
    if target.switch:
        try:
            agent, findings = under_switch(agent, brief, host, teammates)
        except Refusal as refusal:
            return None, refusal.findings
    context = Context(teammates, reader_for(brief), brief.goose_tool_scoping == "legacy")
    by_slug = brief.sync.overrides.get(host.framework, {}) if brief.sync else {}
    overrides = by_slug.get("*", {}) | by_slug.get(agent.slug, {})
    rendering = host.render(replace(agent, overrides=overrides) if overrides else agent, context)
    # Under the switch the wiring or the launcher enforces what the file alone cannot.
    held = target.switch and (host.framework is Framework.CLAUDE or agent.slug != ORCHESTRATOR)
    findings += (each for each in rendering.findings if not (held and each.code == "not-enforced"))

    power = None
    # Both Copilots share one format, and so one folder.
    keeps_keys = (
        HOSTS[agent.framework].folder == host.folder and agent.native.keys() - host.inert_keys
    )
    if target.switch or overrides or agent.servers or keeps_keys:
        power = host.power(path, rendering.text)
    if overrides and not host.bundle:
        plain = host.power(path, host.render(agent, context).text)
        findings += _override_effects(agent, plain, power, target)
    if target.switch and power:
        findings += _violations(agent, path, power, target, overridden=bool(overrides))
    if errors_in(findings):
        return None, tuple(findings)
    file = File.of(rendering.text.encode())
    written = Written(team.recorded(agent.path), team.origin, file.digest)
    placed = PlacedAgent(agent.slug, agent.path, path)
    return Output(path, file, written, placed, power), tuple(findings)


def _violations(
    agent: Agent, path: str, power: Power, target: Target, *, overridden: bool
) -> list[Finding]:
    if agent.slug == ORCHESTRATOR and not agent.is_named(ORCHESTRATOR):
        message = f'"{agent.name}" would be rendered as the orchestrator, but is not named so.'
        fix = 'Name it exactly "orchestrator", or something else.'
        return [error(CODE, agent.path, message, fix, agent.lines.get("name"))]
    cause = target.brief_path if overridden and target.brief_path else agent.path
    fix = f'Remove that from {"the overrides for" if overridden else "the agent"} "{agent.slug}".'
    return [
        replace(finding, path=cause, line=None, fix=fix)
        for finding in violations(path, power, target.host, target.brief)
    ]


def _override_effects(
    agent: Agent, plain: Power | None, power: Power | None, target: Target
) -> list[Finding]:
    place, whose = target.brief_path or agent.path, f'The overrides for "{agent.slug}"'
    if plain is None or power is None or power.name != plain.name:
        return [error("bad-override", place, f"{whose} change its name.", "Remove that key.")]
    if power.unloadable:
        message = f"{whose} would stop {target.host.title} loading it: {power.unloadable}."
        return [error("bad-override", place, message, "Remove that key.")]
    if gained := sorted(power.scopes - plain.scopes):
        message = f"{whose} give it more than its source does: {', '.join(gained)}."
        return [error("override-widens", place, message, "Add the tools to the source instead.")]
    return []


def _bundled(team: Team, target: Target, outputs: dict[str, Output]) -> Output:
    assert target.host.bundle
    parts = [output.file.text() for output in outputs.values()]
    instructions = team.instructions.text if team.instructions else None
    text = target.host.bundle(parts, instructions, team.framework)
    return side_file(target, f"team{target.host.suffix}", text.encode(), team.origin, team.origin)


def _strays(team: Team, target: Target) -> list[Finding]:
    """Names in the brief that match no agent."""
    brief = target.brief
    named = dict.fromkeys(brief.mcp_grants if target.switch else (), "mcp_grants")
    if brief.sync:
        named |= dict.fromkeys(brief.sync.overrides.get(target.framework, ()), "overrides")
    return [
        warning(
            "unknown-agent",
            target.brief_path or "",
            f'"{key}" names "{slug}", but no agent has exactly that name.',
            "Correct the name, or remove the entry.",
        )
        for slug, key in named.items()
        if slug != "*"
        and not (slug in team.agents and (key == "overrides" or team.agents[slug].is_named(slug)))
    ]
