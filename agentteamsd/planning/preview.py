"""Findings and rendered text for an editor's unsaved buffer."""

from collections.abc import Iterable

from msgspec import inspect
from msgspec.structs import asdict, replace

from agentteamsd.frameworks.detect import detect
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import Brief, SyncSpec
from agentteamsd.model.files import File, Tree
from agentteamsd.model.finding import Finding, Refusal, warning
from agentteamsd.model.paths import BRIEF, within
from agentteamsd.model.results import (
    Completion,
    Position,
    PreviewResult,
    Range,
    RangedFinding,
    Rendition,
)
from agentteamsd.planning.audit import audited
from agentteamsd.planning.build_log import read_build_log
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.plan import Target
from agentteamsd.planning.render import render_agent, teammates_of
from agentteamsd.planning.source import Team, duplicate_agent, is_source, read_file, read_team
from agentteamsd.policy.brief import read_brief
from agentteamsd.policy.resolve import ENFORCING, resolve


def preview(
    tree: Tree, memo: Memo, path: str, text: str, frameworks: tuple[Framework, ...] | None
) -> PreviewResult:
    buffer = File.of(text.encode())
    if path == BRIEF:
        findings = _ranged(_brief_findings(buffer), buffer)
        return PreviewResult(kind="brief", findings=findings, completions=_brief_keys())
    if source := _generated_from(tree, memo, path):
        message = f"This file is generated from {source}; an edit here stops it being updated."
        findings = _ranged([warning("generated", path, message, "Edit the source.", 1)], buffer)
        return PreviewResult(kind="generated", findings=findings, source=source)
    try:
        brief = read_brief(BRIEF, tree.file(BRIEF))
    except Refusal:
        brief = Brief()  # its own buffer shows what is wrong with it
    team = _team_around(tree, memo, path, buffer, brief)
    if team is None or not is_source(HOSTS[team.framework], path.removeprefix(f"{team.folder}/")):
        return PreviewResult(kind="other")
    if frameworks is None:
        frameworks = brief.sync.targets if brief.sync else (team.framework, Framework.CLAUDE)
    return _agent_preview(team, path, buffer, brief, frameworks)


def _agent_preview(
    team: Team, path: str, buffer: File, brief: Brief, frameworks: Iterable[Framework]
) -> PreviewResult:
    reading = read_file(HOSTS[team.framework], path, buffer)
    findings, rendered = list(reading.findings), {}
    for agent in reading.agents[:1]:
        if (other := team.agents.get(agent.slug)) and other.path != path:
            findings.append(duplicate_agent(agent, other))
        for framework in dict.fromkeys(frameworks):
            host = HOSTS[framework]
            terms = brief if framework in ENFORCING else replace(brief, write_policy="default")
            target = Target(host, host.folder, terms, BRIEF)
            output, found = render_agent(agent, teammates_of(agent, team.agents), team, target)
            findings += found
            if output and (power := host.power(output.path, output.file.text())):
                row = audited(target, output.path, power)
                rendered[framework] = Rendition(output.path, output.file.text(), row)
    tools = HOSTS[team.framework].tool_names
    return PreviewResult(
        kind="agent",
        # A fault in the brief's overrides is shown on the first line of the agent that it stops.
        findings=_ranged(dict.fromkeys(findings), buffer),
        rendered=rendered,
        completions=[Completion(name, scope) for name, scope in tools.items()],
    )


def _team_around(tree: Tree, memo: Memo, path: str, buffer: File, brief: Brief) -> Team | None:
    """The saved team that the buffer belongs to, or a team of none if it is the first."""
    if brief.sync and within(path, brief.sync.source):
        folder, framework = brief.sync.source, brief.sync.framework
    else:
        usual = (host.folder for host in HOSTS.values() if f"/{host.folder}/" in f"/{path}")
        if marker := next(usual, None):
            folder = path[: path.index(marker) + len(marker)]
        elif path.endswith((".agent.md", ".chatmode.md")):
            return Team(".", Framework.COPILOT_VSCODE, {}, {}, frozenset(), [])
        else:
            return None
        framework = None
    try:
        return read_team(tree, memo, folder, framework, instructions=False)
    except Refusal:
        framework = framework or detect(folder, {path: buffer})
        return Team(folder, framework, {}, {}, frozenset(), []) if framework else None


def _generated_from(tree: Tree, memo: Memo, path: str) -> str | None:
    for host in HOSTS.values():
        if within(path, host.folder):
            files = read_build_log(tree, host.folder, memo).record.files
            written = files.get(path.removeprefix(f"{host.folder}/"))
            return written.source if written else None
    return None


def _brief_findings(buffer: File) -> Iterable[Finding]:
    try:
        brief = read_brief(BRIEF, buffer)
        for framework in brief.sync.targets if brief.sync else ():
            resolve(brief, framework, BRIEF)
    except Refusal as refusal:
        return [
            replace(each, subject=each.subject or '"write_policy"') for each in refusal.findings
        ]
    return ()


def _brief_keys() -> list[Completion]:
    def keys(kind: inspect.Type) -> Iterable[Completion]:
        for field in getattr(kind, "fields", ()):
            notes = getattr(field.type, "extra_json_schema", None) or {}
            yield Completion(field.name, notes.get("description", ""))

    return [*keys(inspect.type_info(Brief)), *keys(inspect.type_info(SyncSpec))]


def _ranged(findings: Iterable[Finding], buffer: File) -> list[RangedFinding]:
    lines = buffer.text().split("\n")
    return [RangedFinding(**asdict(each), range=_range_of(each, lines)) for each in findings]


def _range_of(finding: Finding, lines: list[str]) -> Range:
    """The finding's subject where it can be found, and otherwise its whole line."""
    subject = finding.subject or ""
    if finding.line:
        row = min(finding.line, len(lines)) - 1
    else:
        row = next((at for at, line in enumerate(lines) if subject in line), 0)
    start = lines[row].find(subject) if subject else -1
    if start < 0:
        return Range(Position(row, 0), Position(row, len(lines[row])))
    return Range(Position(row, start), Position(row, start + len(subject)))
