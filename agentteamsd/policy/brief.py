"""Reads brief.json. A typo in the policy is a refusal: it never means "off"."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any

import msgspec
from msgspec.structs import replace

from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import SWITCH, Brief, SyncSpec
from agentteamsd.model.document import json_object, line_of, text_of
from agentteamsd.model.files import File, Tree
from agentteamsd.model.finding import Edit, Finding, Reason, Refusal, Severity, error
from agentteamsd.model.paths import BRIEF, leaves_project, overlap
from agentteamsd.policy.runner_rules import runner_problems

KEYS = Brief.__struct_fields__
_MISCASED = ("Brief.json", "BRIEF.json", "brief.JSON", "Brief.JSON", "BRIEF.JSON")
_CHOICES = {
    "write_policy": (SWITCH, "default"),
    "privilege_profile": ("confined", "exclusive", "cooperative"),
    "goose_tool_scoping": ("grant", "legacy"),
}
_SWITCH_ONLY = (
    "write_policy_frameworks",
    "mcp_grants",
    "agent_policies",
    "proposal_gates",
    "confined_programs",
    "protected_paths",
)
_CONTROL_PLANE = (
    *(".git", ".claude", ".goose", ".codex", ".agentteams"),
    *(".github/agents", ".github/hooks", "sandbox"),
)
_UNSAFE_IN_ROOT = re.compile(r"[\x00-\x1f*?\[\]{}$`;|&<>\\\"']")

Problem = tuple[str, str, str]  # key, message, fix


def brief_file(tree: Tree, path: str = BRIEF) -> File | None:
    """A brief whose name is in the wrong case is refused: taken for absent, it would mean "off"."""
    file = tree.file(path)
    for miscased in _MISCASED if file is None and path == BRIEF else ():
        if tree.file(miscased):
            message, fix = "A brief's name is in lower case.", f"Rename it to {BRIEF}."
            raise Refusal(Reason.BAD_BRIEF, error("brief-spelling", miscased, message, fix))
    return file


def read_brief(path: str, file: File | None) -> Brief:
    if file is None:
        finding = error("no-brief", path, "There is no brief here.", "Run `agentteams init`.")
        raise Refusal(Reason.BAD_BRIEF, finding)
    try:
        text = text_of(path, file)
        document = json_object(path, text)
    except Refusal as refusal:
        raise Refusal(Reason.BAD_BRIEF, *refusal.findings) from None
    if misspelt := list(_misspellings(path, text, document)):
        raise Refusal(Reason.BAD_BRIEF, *misspelt)

    known = {key: document[key] for key in KEYS if document.get(key) is not None}
    problems = dict(_wrong_shapes(known))
    if known.get("write_policy") != SWITCH:
        # These keys do nothing without the switch, so a fault in one stops nothing.
        known = {k: v for k, v in known.items() if not (k in problems and k in _SWITCH_ONLY)}
    found = [problem for key, problem in problems.items() if key in known]
    if not found:
        brief = msgspec.convert(known, Brief)
        found = list(_wrong_values(brief, path, document))
        if not found:
            return _normalised(brief)
    findings = (error("bad-brief", path, what, fix, line_of(text, key)) for key, what, fix in found)
    raise Refusal(Reason.BAD_BRIEF, *findings)


def _nearest(word: str, choices: Iterable[str], cutoff: float) -> str | None:
    def bare(text: str) -> str:
        return re.sub(r"[\W_]", "", text).lower()

    by_bare = {bare(choice): choice for choice in choices}
    close = get_close_matches(bare(word[:100]), by_bare, 1, cutoff)
    return by_bare[close[0]] if close else None


def _misspellings(path: str, text: str, document: dict[str, Any]) -> Iterator[Finding]:
    def respell(key: str, wrong: str, right: str | None, message: str, fix: str) -> Finding:
        edit = Edit(f'Write "{right}"', f'"{wrong}"', f'"{right}"') if right else None
        line = line_of(text, key)
        return Finding("brief-spelling", Severity.ERROR, path, line, message, fix, wrong, edit)

    for key, value in document.items():
        if key not in KEYS:
            if right := _nearest(key, KEYS, 0.85):
                yield respell(key, key, right, f'"{key}" is not a key.', f'Write "{right}".')
        elif key in _CHOICES and value is not None and value not in _CHOICES[key]:
            right = _nearest(str(value), _CHOICES[key], 0.6)
            choices = " or ".join(f'"{each}"' for each in ([right] if right else _CHOICES[key]))
            given = msgspec.json.encode(value).decode()
            message = f'{given} is not a value of "{key}"; use {choices}.'
            yield respell(key, str(value), right, message, f"Write {choices}.")


def _wrong_shapes(known: dict[str, Any]) -> Iterator[tuple[str, Problem]]:
    for key, value in known.items():
        try:
            msgspec.convert({key: value}, Brief)
        except msgspec.ValidationError as problem:
            yield key, (key, f'"{key}" is malformed: {problem}.', _SHAPES.get(key, _ANY_SHAPE))


_ANY_SHAPE = "Correct it; `agentteams schema` prints the expected shape."
_SHAPES = {
    "write_policy_frameworks": 'Make it a non-empty list from "claude" and "codex".',
    "sync": f"Its keys are {', '.join(SyncSpec.__struct_fields__)}; "
    f"the frameworks are {', '.join(Framework)}.",
    "mcp_grants": 'A grant looks like {"coder": {"tools": ["write_file"], "approval": "staged"}}.',
}


def _wrong_values(brief: Brief, path: str, document: dict[str, Any]) -> Iterator[Problem]:
    if sync := brief.sync:
        if not sync.source or leaves_project(sync.source) or not sync.source.isprintable():
            message = f'The source "{sync.source}" is not a folder inside the project.'
            yield "source", message, 'Give a relative path, such as ".github/agents".'
        if "\\" in sync.source:
            yield "source", "The source's path holds a backslash.", "Write it with /."
        if not re.fullmatch(r"/[\w./+@ -]+", sync.python):
            message = f'"{sync.python}" is not a plain, absolute path.'
            yield "python", message, 'Name the interpreter in full, such as "/usr/bin/python3".'
    for key in ("workspace_write_roots", "coordination_write_roots") if brief.sandboxed else ():
        for root in getattr(brief, key):
            folder = posixpath.normpath(root)
            guarded = folder != "." and any(overlap(folder, each) for each in _CONTROL_PLANE)
            if guarded or leaves_project(root) or _UNSAFE_IN_ROOT.search(root):
                fix = "Name a plain folder inside the project that holds no host's settings."
                yield key, f'"{root}" cannot be a write root.', fix
    if brief.switch_on:
        if brief.write_policy_frameworks == ():
            key = "write_policy_frameworks"
            yield key, f'"{key}" is empty.', _SHAPES[key]
        if document.get("os_sandbox") == "off":
            yield "os_sandbox", "The write policy needs the sandbox.", 'Remove "os_sandbox".'
        yield from runner_problems(brief, path)


def _normalised(brief: Brief) -> Brief:
    if brief.sync is None:
        return brief
    source, targets = posixpath.normpath(brief.sync.source), dict.fromkeys(brief.sync.targets)
    return replace(brief, sync=replace(brief.sync, source=source, targets=tuple(targets)))
