"""Findings and rendered text for an editor's unsaved buffer."""

import re
from collections.abc import Callable, Iterable
from itertools import takewhile

from msgspec import inspect
from msgspec.structs import asdict, replace

from agentteamsd.frameworks import copilot
from agentteamsd.frameworks.detect import detect
from agentteamsd.frameworks.references import linker
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import Brief, SyncSpec
from agentteamsd.model.files import File, Tree
from agentteamsd.model.finding import Edit, Finding, Refusal, warning
from agentteamsd.model.paths import BRIEF, within
from agentteamsd.model.results import (
    Completion,
    Position,
    PreviewResult,
    Range,
    RangedFinding,
    Rendition,
)
from agentteamsd.model.value import Value
from agentteamsd.planning.audit import audited
from agentteamsd.planning.build_log import read_build_log
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.plan import usual_target
from agentteamsd.planning.render import render_agent
from agentteamsd.planning.source import Team, duplicate_agent, is_source, read_file, teammates_of
from agentteamsd.policy.brief import read_brief
from agentteamsd.policy.resolve import ENFORCING, resolve

_CONTINUATION = re.compile(r"$|[\s#\[]|- ")

SavedTeam = Callable[[str, Framework | None], Team]  # by folder and framework


class Buffer(Value, frozen=True):
    path: str
    text: str
    frameworks: tuple[Framework, ...] | None  # to render it for, if not the brief's targets

    def file(self) -> File:
        return File.of(self.text.encode())


def preview(tree: Tree, memo: Memo, saved_team: SavedTeam, buffer: Buffer) -> PreviewResult:
    path = buffer.path
    if path == BRIEF:
        findings = _ranged(_brief_findings(buffer), buffer)
        return PreviewResult(kind="brief", findings=findings, completions=_brief_keys())
    brief = _saved_brief(tree, memo)
    is_edited = brief.sync and within(path, brief.sync.source)
    if not is_edited and (source := _generated_from(tree, memo, path)):
        message = f"This file is generated from {source}; an edit here stops it being updated."
        findings = _ranged([warning("generated", path, message, "Edit the source.", 1)], buffer)
        return PreviewResult(kind="generated", findings=findings, source=source)
    team = _team_around(saved_team, buffer, brief)
    if team is None or not is_source(HOSTS[team.framework], path.removeprefix(f"{team.folder}/")):
        return PreviewResult(kind="other")
    return _agent_preview(team, buffer, brief)


def _saved_brief(tree: Tree, memo: Memo) -> Brief:
    file = tree.file(BRIEF)
    try:
        return memo.one("brief", (BRIEF, file and file.digest), lambda: read_brief(BRIEF, file))
    except Refusal:
        return Brief()  # its own buffer shows what is wrong with it


def _agent_preview(team: Team, buffer: Buffer, brief: Brief) -> PreviewResult:
    path, frameworks = buffer.path, buffer.frameworks
    if frameworks is None:
        frameworks = brief.sync.targets if brief.sync else (team.framework, Framework.CLAUDE)
    reading = read_file(HOSTS[team.framework], path, buffer.file())
    findings, rendered = list(reading.findings), {}
    for agent in map(linker(team.agents), reading.agents[:1]):
        if others := [each for each in _files_of(agent.slug, team) if each != path]:
            findings.append(duplicate_agent(agent, replace(agent, path=others[0])))
        for framework in dict.fromkeys(frameworks):
            terms = brief if framework in ENFORCING else replace(brief, write_policy="default")
            target = usual_target(framework, terms, BRIEF)
            output, found = render_agent(agent, teammates_of(agent, team.agents), team, target)
            findings += found
            if output and (power := target.host.power(output.path, output.file.text())):
                row = audited(target, output.path, power)
                rendered[framework] = Rendition(output.path, output.file.text(), row)
    tools = HOSTS[team.framework].tool_names
    return PreviewResult(
        kind="agent",
        findings=_ranged(dict.fromkeys(findings), buffer),
        rendered=rendered,
        completions=[Completion(name, scope) for name, scope in tools.items()],
    )


def _files_of(slug: str, team: Team) -> list[str]:
    if slug in team.agents:
        return [team.agents[slug].path]
    # Namesakes are left out of a team, and show only in its findings.
    clashes = (finding for finding in team.findings if finding.code == "duplicate-agent")
    return [finding.path for finding in clashes if finding.subject == slug]


def _team_around(saved_team: SavedTeam, buffer: Buffer, brief: Brief) -> Team | None:
    """The saved team that the buffer belongs to, or a team of none if it is the first."""
    path = buffer.path
    if brief.sync and within(path, brief.sync.source):
        folder, framework = brief.sync.source, brief.sync.framework
    else:
        usual = (host.folder for host in HOSTS.values() if f"/{host.folder}/" in f"/{path}")
        if marker := next(usual, None):
            folder = path[: path.index(marker) + len(marker)]
        elif path.endswith(copilot.AGENT_SUFFIXES):
            return Team(".", Framework.COPILOT_VSCODE, {}, {}, frozenset(), [])
        else:
            return None
        framework = None
    try:
        return saved_team(folder, framework)
    except Refusal as refusal:
        framework = framework or detect(folder, {path: buffer.file()})
        findings = list(refusal.findings)
        return Team(folder, framework, {}, {}, frozenset(), findings) if framework else None


def _generated_from(tree: Tree, memo: Memo, path: str) -> str | None:
    for host in HOSTS.values():
        if within(path, host.folder):
            files = read_build_log(tree, host.folder, memo).record.files
            written = files.get(path.removeprefix(f"{host.folder}/"))
            return written.source if written else None
    return None


def _brief_findings(buffer: Buffer) -> Iterable[Finding]:
    try:
        brief = read_brief(BRIEF, buffer.file())
    except Refusal as refusal:
        return refusal.findings
    findings: list[Finding] = []
    for framework in brief.targets:
        try:
            resolve(brief, framework, BRIEF)
        except Refusal as refusal:
            findings += (_at_the_switch(finding, buffer) for finding in refusal.findings)
    return dict.fromkeys(findings)


def _at_the_switch(finding: Finding, buffer: Buffer) -> Finding:
    key = '"write_policy"'
    if finding.code == "policy-needs-profile" and '"privilege_profile"' not in buffer.text:
        edit = Edit("Turn the sandbox on", key, f'"privilege_profile": "confined", {key}')
        finding = replace(finding, edit=edit)
    return replace(finding, subject=key)


def _brief_keys() -> list[Completion]:
    def keys(kind: inspect.Type) -> Iterable[Completion]:
        for field in getattr(kind, "fields", ()):
            notes = getattr(field.type, "extra_json_schema", None) or {}
            yield Completion(field.name, notes.get("description", ""))

    return [*keys(inspect.type_info(Brief)), *keys(inspect.type_info(SyncSpec))]


def _ranged(findings: Iterable[Finding], buffer: Buffer) -> list[RangedFinding]:
    lines = buffer.text.replace("\r\n", "\n").split("\n")
    ranged = []
    for finding in findings:
        # A fault elsewhere, such as in the brief's overrides, is shown on the first line.
        span = _range(finding, lines) if finding.path == buffer.path else _whole_line(0, lines)
        ranged.append(RangedFinding(**asdict(finding), range=span))
    return ranged


def _range(finding: Finding, lines: list[str]) -> Range:
    """The finding's subject where it can be found, and otherwise its whole line."""
    first = min(finding.line or 1, len(lines)) - 1
    if finding.subject:
        # A finding names its key's line, and the value may go on below that.
        below: Iterable[int] = range(first + 1, len(lines))
        if finding.line:
            below = takewhile(lambda row: _CONTINUATION.match(lines[row]), below)
        word = re.compile(rf"(?<![\w/-]){re.escape(finding.subject)}(?![\w/-])")
        for row in (first, *below):
            if found := word.search(lines[row]):
                return Range(Position(row, found.start()), Position(row, found.end()))
    return _whole_line(first, lines)


def _whole_line(row: int, lines: list[str]) -> Range:
    return Range(Position(row, 0), Position(row, len(lines[row])))
