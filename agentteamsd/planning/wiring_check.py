"""Is a team's host wired so that the policy holds?"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from agentteamsd import pinned
from agentteamsd.model.agent import Framework
from agentteamsd.model.files import File, Tree, identity
from agentteamsd.model.finding import Finding, Refusal, Severity, error
from agentteamsd.model.value import Value
from agentteamsd.planning.plan import Target
from agentteamsd.planning.settings import parse_settings
from agentteamsd.planning.shared import guarded_inputs, pinned_scripts
from agentteamsd.policy import claude_holes
from agentteamsd.policy.claude_wiring import LOCAL_SETTINGS, SETTINGS, claude_entries
from agentteamsd.policy.codex_wiring import CODEX_ENTRIES, CONFIG, intrusions
from agentteamsd.policy.wiring import Entry, Machine, holds

_FIX = "Run `agentteams sync`."


class Surroundings(Value, frozen=True):
    """What bears on the policy from outside the team's own files."""

    machine: Machine
    personal: Mapping[str, File]  # those of claude_holes.PERSONAL_FILES that exist
    missing_programs: Sequence[str]
    at_git_root: bool
    nested_teams: Sequence[str] = ()


def wiring_problems(
    tree: Tree, target: Target, around: Surroundings, *, orchestrator: bool
) -> list[Finding]:
    try:
        if target.framework is Framework.CODEX:
            return _codex_problems(tree, target, around)
        return _claude_problems(tree, target, around, orchestrator=orchestrator)
    except Refusal as unreadable:
        return list(unreadable.findings)


def _codex_problems(tree: Tree, target: Target, around: Surroundings) -> list[Finding]:
    file, python = tree.file(CONFIG), target.brief.python
    findings = _lacking(CONFIG, file, CODEX_ENTRIES) + _unpinned(tree, target)
    if python in around.missing_programs:
        message = f"{python} is not installed, so `delegate` cannot start."
        fix = 'Install it, or name another interpreter as "python" in the brief\'s "sync".'
        findings.append(error("missing-program", target.brief_path or CONFIG, message, fix))
    return findings + intrusions(CONFIG, parse_settings(CONFIG, file))


def _claude_problems(
    tree: Tree, target: Target, around: Surroundings, *, orchestrator: bool
) -> list[Finding]:
    brief, switch, inputs = target.brief, target.switch, guarded_inputs(tree, target, None)
    findings = []
    for path, machine in [
        (SETTINGS, None),
        *([(LOCAL_SETTINGS, around.machine)] if switch else []),
    ]:
        entries = claude_entries(
            brief, switch=switch, inputs=inputs, orchestrator=orchestrator, machine=machine
        )
        findings += _lacking(path, tree.file(path), entries)
    absent = claude_holes.missing_programs(around.missing_programs, SETTINGS)
    findings += (replace(finding, severity=Severity.ERROR) for finding in absent)
    if not switch:
        return findings
    findings += _unpinned(tree, target)
    files = {path: tree.file(path) for path in claude_holes.PROJECT_FILES} | dict(around.personal)
    documents = {path: parse_settings(path, file) for path, file in files.items() if file}
    findings += claude_holes.holes(documents, around.machine.root)
    findings += claude_holes.shadows(around.nested_teams)
    return findings if around.at_git_root else [*findings, claude_holes.not_at_git_root()]


def _unpinned(tree: Tree, target: Target) -> list[Finding]:
    return [
        error("pin-mismatch", path, "This pinned script is missing or has been changed.", _FIX)
        for path in pinned_scripts(target)
        if identity(tree.file(path)) != File.of(pinned.script(path)).digest
    ]


def _lacking(path: str, file: File | None, entries: Sequence[Entry]) -> list[Finding]:
    if file is None:
        return [error("wiring-missing", path, "This settings file is missing.", _FIX)]
    document = parse_settings(path, file)
    return [
        error("wiring-missing", path, f'"{".".join(entry.keys)}" lacks {_named(entry)}.', _FIX)
        for entry in entries
        if not holds(document, entry)
    ]


def _named(entry: Entry) -> str:
    if isinstance(entry.value, dict):
        return "the gate hook"
    return f"the value {str(entry.value).lower() if isinstance(entry.value, bool) else entry.value}"
