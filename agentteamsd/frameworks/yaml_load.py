"""YAML 1.2 values, with the line of each top-level key, built from libyaml's events."""

import re
from typing import Any

import yaml

from agentteamsd.model.limits import NESTING_DEPTH, YAML_ALIASES
from agentteamsd.model.value import Value


class Malformed(Exception):
    """Text that cannot be read as an agent."""

    def __init__(self, cause: str, fix: str, line: int | None, code: str = "malformed") -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix
        self.line = line
        self.code = code


class BadSyntax(Malformed):
    """The one kind of fault that a lenient reader may try to repair."""


class Repeat(Value, frozen=True):
    key: str
    line: int
    under: str  # the top-level key that it is, or is inside


class Document(Value, frozen=True):
    values: dict[str, Any]
    lines: dict[str, int]
    repeated: tuple[Repeat, ...] = ()  # keys given again, at any depth; the last one won


_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<int>[-+]?[0-9]{1,18})|(?P<based>0x[0-9a-fA-F]{1,15}|0o[0-7]{1,20})"
    r"|[-+]?(?:\.[0-9]{1,30}|[0-9]{1,30}(?:\.[0-9]{0,30})?)(?:[eE][-+]?[0-9]{1,2})?"
)
# libyaml breaks lines at the first three and skips the last; the hosts' parsers do neither. Left
# alone, they would show us a `tools` key that the host never sees. Noncharacters stand in for them.
_DISPUTED = "\x85\u2028\u2029\ufeff"
_HIDE = str.maketrans(_DISPUTED, "\ufdd0\ufdd1\ufdd2\ufdd3")
_RESTORE = {stand_in: original for original, stand_in in _HIDE.items()}


def load(text: str, first_line: int = 1) -> Document:
    """Parse one mapping. Raises `Malformed`."""
    hidden = any(char in text for char in _DISPUTED)
    fix = "Correct the YAML. Text that holds ': ' or starts with a symbol needs quotes."
    try:
        return _Builder(text.translate(_HIDE) if hidden else text, first_line, hidden).document()
    except yaml.MarkedYAMLError as fault:
        mark = fault.context_mark or fault.problem_mark
        line = first_line + (mark.line if mark else 0)
        raise BadSyntax(f"This is not valid YAML: {fault.problem}.", fix, line) from None
    except (yaml.YAMLError, UnicodeError):
        found = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        line = first_line + text.count("\n", 0, found.start() if found else 0)
        raise Malformed("YAML does not allow a control character.", "Remove it.", line) from None


class _Builder:
    def __init__(self, text: str, first_line: int, hidden: bool) -> None:
        self.next: Any = yaml.CSafeLoader(text).get_event
        self.first_line = first_line
        self.hidden = hidden
        self.lines: dict[str, int] = {}
        self.repeated: list[Repeat] = []
        self.top_key = ""
        # Each anchor's value, height and aliases: the limits apply to the expanded document.
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.aliases = 0
        self.deepest = 0

    def document(self) -> Document:
        self.next()
        if type(self.next()) is yaml.StreamEndEvent:
            return Document({}, {})
        values = self.value(self.next(), 0)
        self.next()
        if not isinstance(values, dict) or type(self.next()) is not yaml.StreamEndEvent:
            cause = "This is not one YAML mapping of keys to values."
            raise BadSyntax(cause, "Write each setting as `key: value`.", self.first_line)
        if "<<" in values:
            cause = 'Hosts disagree on whether a quoted "<<" merges its keys in.'
            raise Malformed(cause, "Write the keys out.", self.lines.get("<<", self.first_line))
        return Document(values, self.lines, tuple(self.repeated))

    def line_of(self, event: Any) -> int:
        return int(self.first_line + event.start_mark.line)

    def value(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            return self.alias(event, depth)
        if event.anchor is None:
            return self.content(event, depth)
        aliases, deepest, self.deepest = self.aliases, self.deepest, depth
        value = self.content(event, depth)
        self.anchors[event.anchor] = (value, self.deepest - depth, self.aliases - aliases)
        self.deepest = max(deepest, self.deepest)
        return value

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            cause = "A value starts with *, but names no YAML anchor."
            raise BadSyntax(cause, "Put the value in quotes.", self.line_of(event))
        value, height, aliases = self.anchors[event.anchor]
        self.aliases += 1 + aliases
        if self.aliases > YAML_ALIASES:
            cause = f"The YAML expands to more than {YAML_ALIASES} aliases."
            raise Malformed(cause, "Write the values out.", self.line_of(event), "limit")
        self.reach(depth + height, event)
        return value

    def reach(self, depth: int, event: Any) -> None:
        if depth > NESTING_DEPTH:
            cause = f"The YAML is nested more than {NESTING_DEPTH} levels deep."
            raise Malformed(cause, "Flatten it.", self.line_of(event), "limit")
        self.deepest = max(self.deepest, depth)

    def content(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.ScalarEvent:
            text = event.value.translate(_RESTORE) if self.hidden else event.value
            return text if event.style or event.tag else _plain(text)
        self.reach(depth + 1, event)
        if type(event) is yaml.MappingStartEvent:
            return self.mapping(depth + 1)
        items = []
        while type(event := self.next()) is not yaml.SequenceEndEvent:
            items.append(self.value(event, depth + 1))
        return items

    def mapping(self, depth: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(event := self.next()) is not yaml.MappingEndEvent:
            key = self.value(event, depth)
            if isinstance(key, dict | list):
                cause = "A key is a list or a mapping, as an unquoted {{ }} is to YAML."
                raise BadSyntax(cause, "Put the value in quotes.", self.line_of(event))
            if not isinstance(key, str):
                key = getattr(event, "value", str(key))
            if depth == 1:
                self.top_key = key
            value = self.value(self.next(), depth)
            if key == "<<" and not getattr(event, "style", None):
                for source in value if isinstance(value, list) else [value]:
                    if isinstance(source, dict):
                        merged = source | merged
                continue
            if key in values:
                self.repeated.append(Repeat(key, self.line_of(event), self.top_key))
            if depth == 1:
                self.lines[key] = self.line_of(event)
            values[key] = value
        return merged | values if merged else values


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        return int(text) if number["int"] else int(text, 0) if number["based"] else float(text)
    return text
