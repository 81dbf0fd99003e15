"""Merges our entries into a settings file, and takes them out again, keeping the user's."""

import json
import re
from collections.abc import Sequence
from itertools import filterfalse
from typing import Any

import msgspec
from msgspec.structs import replace

from agentteamsd.model.document import json_object, line_of, merged_text_of
from agentteamsd.model.files import File
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.planning.fences import saved_like
from agentteamsd.policy.claude_wiring import is_gate_hook
from agentteamsd.policy.wiring import Entry, holds, value_at

Document = dict[str, Any]
SELF_RECORD = "agentteamsd"
_HOOKS = ("hooks", "PreToolUse")


class _Recorded(msgspec.Struct):
    version: int = 1
    entries: tuple[Entry, ...] = ()


def parse_settings(path: str, file: File | None) -> Document:
    # Claude's sandbox leaves empty placeholders where a protected file is absent.
    text = merged_text_of(path, file) if file else ""
    if not path.endswith(".toml"):
        return json_object(path, text) if text.strip() else {}
    import tomlkit  # slow to load, and only Codex under the switch needs it

    try:
        return tomlkit.parse(text)
    except (tomlkit.exceptions.TOMLKitError, RecursionError) as problem:
        message, line = f"This is not valid TOML: {problem}.", getattr(problem, "line", None)
        finding = error("bad-toml", path, message, "Correct it.", line)
        raise Refusal(Reason.BAD_INPUT, finding) from None


def merged(
    path: str, file: File | None, wanted: Sequence[Entry], recorded: Sequence[Entry] | None
) -> tuple[File | None, tuple[Entry, ...]]:
    """The file holding `wanted`, and those entries that are there because of us.

    With `recorded` None the file keeps that list itself, for it is not fit for the build-log.
    """
    document, before = parse_settings(path, file), parse_settings(path, file)
    self_recording = recorded is None
    if recorded is None:
        try:
            recorded = msgspec.convert(document.get(SELF_RECORD, {}), _Recorded).entries
        except msgspec.ValidationError as problem:
            message, fix = f'The key "{SELF_RECORD}" is damaged: {problem}.', "Remove that key."
            raise Refusal(Reason.BAD_INPUT, error("bad-settings", path, message, fix)) from None
    # Our hook is ours even if the record of it is lost: left behind, it would lock every tool.
    recorded = [*recorded, *_separated_gates(document)]

    for entry in recorded:
        if replace(entry, displaced=None) not in wanted:
            _withdraw(document, entry)
    kept = (_ensure(path, file, document, entry, recorded) for entry in wanted)
    ours = tuple(entry for entry in kept if entry)
    if self_recording and ours:
        # Claude silently skips a whole file that has anything shaped like a hook outside "hooks".
        record = _Recorded(entries=tuple(each for each in ours if not is_gate_hook(each.value)))
        document[SELF_RECORD] = json.loads(msgspec.json.encode(record))
    elif self_recording:
        document.pop(SELF_RECORD, None)
    return (file if document == before else _dumped(path, file, document)), ours


def _separated_gates(document: Document) -> list[Entry]:
    """The groups that hold only our hook. It is taken out of those that hold the user's too."""
    groups, ours = value_at(document, _HOOKS), []
    for group in filter(is_gate_hook, groups) if isinstance(groups, list) else ():
        hooks = value_at(group, ("hooks",))
        if isinstance(hooks, list) and (theirs := list(filterfalse(is_gate_hook, hooks))):
            group["hooks"] = theirs
        else:
            ours.append(Entry(_HOOKS, group, item=True))
    return ours


def document_of(entries: Sequence[Entry]) -> Document:
    """Settings that hold nothing else."""
    document: Document = {}
    for entry in entries:
        _ensure("", None, document, entry, ())
    return document


def _ensure(
    path: str, file: File | None, document: Document, entry: Entry, recorded: Sequence[Entry]
) -> Entry | None:
    earlier = next((old for old in recorded if replace(old, displaced=None) == entry), None)
    if holds(document, entry):
        return earlier
    *parents, last = entry.keys
    holder = document
    for key, kind in [*((key, dict) for key in parents), *([(last, list)] if entry.item else [])]:
        if holder.get(key) is None:
            holder[key] = kind()
        if not isinstance(holder[key], kind):
            message = f'"{key}" should be {"a list" if kind is list else "an object"}.'
            line = line_of(file.text(), key) if file else None
            finding = error("bad-settings", path, message, "Correct it.", line)
            raise Refusal(Reason.BAD_INPUT, finding)
        if kind is list:
            holder[key].append(entry.value)
            return entry
        holder = holder[key]
    theirs = holder.get(last)
    holder[last] = entry.value
    if theirs is None:
        return earlier or entry
    return replace(entry, displaced=theirs.unwrap() if hasattr(theirs, "unwrap") else theirs)


def _withdraw(document: Document, entry: Entry) -> None:
    if not holds(document, entry):
        return
    keys = entry.keys
    holder = value_at(document, keys[:-1])
    if entry.item:
        holder[keys[-1]].remove(entry.value)
    elif entry.displaced is None:
        del holder[keys[-1]]
    else:
        holder[keys[-1]] = entry.displaced
    for depth in range(len(keys), 0, -1):
        if value_at(document, keys[:depth]) in ([], {}):
            del value_at(document, keys[: depth - 1])[keys[depth - 1]]


def _dumped(path: str, original: File | None, document: Any) -> File | None:
    if path.endswith(".toml"):
        text = document.as_string()
        if text.endswith("\n\n") and not (original and original.text().endswith("\n\n")):
            text = text.rstrip("\n") + "\n"  # a table that goes leaves the blank line above it
        return saved_like(original, text) if text.strip() else None
    return json_like(original, document) if document else None


def json_like(original: File | None, document: Document) -> File:
    """JSON with the indent of `original`."""
    indented = re.search(r'^([ \t]+)"', original.text() if original else "", re.MULTILINE)
    text = json.dumps(document, indent=indented[1] if indented else 2, ensure_ascii=False)
    return saved_like(original, f"{text}\n")
