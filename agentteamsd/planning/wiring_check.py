"""Is a team's host wired so that the policy holds?"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from agentteamsd import pinned
from agentteamsd.model.agent import Framework
from agentteamsd.model.files import File, Tree, identity
from agentteamsd.model.finding import Finding, Refusal, Severity, error
from agentteamsd.model.paths import join
from agentteamsd.model.value import Value
from agentteamsd.planning.plan import Target
from agentteamsd.planning.settings import parse_settings
from agentteamsd.planning.shared import guarded_inputs, pinned_scripts
from agentteamsd.policy import claude_holes
from agentteamsd.policy.claude_wiring import LOCAL_SETTINGS, SETTINGS, claude_entries
from agentteamsd.policy.codex_wiring import CODEX_ENTRIES, CONFIG, intrusions
from agentteamsd.policy.wiring import Entry, Machine, holds

_FIX = "Run `agentteams sync`."


class Surroundings(Value, frozen=True, kw_only=True):
    """What bears on the policy from outside the team's own files."""

    machine: Machine
    personal: Mapping[str, File]  # Claude's settings for the user and for the machine
    missing_programs: Sequence[str]
    replaceable: Sequence[str]  # programs of ours that lie inside the project
    at_git_root: bool
    nested_hosts: Sequence[str]  # subfolders with a .claude of their own
    nested_repositories: Sequence[str]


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
    entries = partial(claude_entries, brief, inputs, switch=switch, orchestrator=orchestrator)
    findings = _lacking(SETTINGS, tree.file(SETTINGS), entries())
    if not switch:
        return findings + _absent(around)
    findings += _lacking(LOCAL_SETTINGS, tree.file(LOCAL_SETTINGS), entries(machine=around.machine))
    findings += _unrunnable(tree, target, around)
    for path, file in _claude_files(tree, around).items():
        try:
            findings += claude_holes.holes(path, parse_settings(path, file), around.machine.root)
        except Refusal as unreadable:  # Claude skips such a file too
            findings += (replace(each, severity=Severity.WARNING) for each in unreadable.findings)
    teams = (f"{folder}/{target.host.folder}" for folder in around.nested_hosts)
    findings += (claude_holes.shadowing_team(team) for team in teams if tree.folder(team))
    findings += map(claude_holes.nested_repository, around.nested_repositories)
    return findings if around.at_git_root else [*findings, claude_holes.not_at_git_root()]


def launch_problems(tree: Tree, target: Target, around: Surroundings) -> list[Finding]:
    """What the settings on Claude's command line cannot put right."""
    findings = _unrunnable(tree, target, around)
    for path, file in _claude_files(tree, around).items():
        with suppress(Refusal):
            document = parse_settings(path, file)
            findings += claude_holes.lasting_holes(path, document, around.machine.root)
    return findings


def _claude_files(tree: Tree, around: Surroundings) -> dict[str, File]:
    folders = (".", *around.nested_hosts)
    paths = (join(folder, path) for folder in folders for path in claude_holes.PROJECT_FILES)
    return {path: file for path in paths if (file := tree.file(path))} | dict(around.personal)


def _unrunnable(tree: Tree, target: Target, around: Surroundings) -> list[Finding]:
    replaceable = map(claude_holes.replaceable, around.replaceable)
    return [*_absent(around), *_unpinned(tree, target), *replaceable]


def _absent(around: Surroundings) -> list[Finding]:
    absent = claude_holes.missing_programs(around.missing_programs, SETTINGS)
    return [replace(finding, severity=Severity.ERROR) for finding in absent]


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
