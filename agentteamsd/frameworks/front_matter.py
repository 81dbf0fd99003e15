"""Markdown under a YAML header, read as its author meant it."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from agentteamsd.frameworks import yaml_dump
from agentteamsd.frameworks.yaml_load import BadSyntax, Document, Malformed, Repeat, load
from agentteamsd.model.value import Value

_OPENING = re.compile(r"\s*^---[ \t]*$", re.MULTILINE)
# A licence comment, or the code fence of the chat reply that the file was pasted from.
_LATE_OPENING = re.compile(
    r"\s*+(?:<!--(?>.*?-->)\s*+)*+(?:(?P<fence>`{3,}+)[\w-]*+\s*+)?^---[ \t]*$(?=\n[\w-]+:)",
    re.MULTILINE | re.DOTALL,
)
_CLOSING = re.compile(r"\n---[ \t]*(?:\n|\Z)")
_KEY = re.compile(r"([A-Za-z_][\w-]*)[ \t]*:(?:[ \t]|$)")
_FIRST_KEY = re.compile(r"\s*(?:-+\s*)?(?:name|description|tools)[ \t]*:")
_LIMIT_KEY = re.compile(
    r"""^[ \t"']*(?:(?:dis)?allowed[-_ ]?tools|tools?|permissions?|read-?only)["']?[ \t]*[:=]""",
    re.MULTILINE | re.IGNORECASE,
)
_SPEAKERS = frozenset({"user", "assistant", "context", "commentary", "example", "examples"})


class Page(Value, frozen=True):
    header: Document
    header_text: str
    body: str
    body_line: int
    late: bool  # something else comes first, so the hosts see no header
    repaired: bool  # the header is no valid YAML as it stands
    unquoted: Mapping[str, str]  # key -> text that is no valid YAML, taken as it stands


def parse(text: str, known: Collection[str]) -> Page | None:
    """None if there is no header. `known` keys end a broken description. Raises `Malformed`."""
    opening = _OPENING.match(text) or _LATE_OPENING.match(text)
    if opening is None:
        if not text or text.isspace():
            raise Malformed("The file is empty.", "Write the agent, or delete the file.", 1)
        if text.startswith("---\r"):
            fix = "Save it with LF or CRLF line ends."
            raise Malformed("Its lines end in a lone carriage return.", fix, 1)
        if _FIRST_KEY.match(text):
            raise Malformed("The header has no opening line.", "Start the file with `---`.", 1)
        return None
    start = opening.end() + 1
    first_line = text.count("\n", 0, start) + 1
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        fix = "End it with a line that holds only `---`."
        raise Malformed("The header is never closed.", fix, max(first_line - 1, 1))
    header_text = text[start : closing.start() + 1]
    body = text[closing.end() :].lstrip("\n")
    body_line = text.count("\n", 0, len(text) - len(body)) + 1
    if opening.lastgroup and body.rstrip().endswith(f"\n{opening['fence']}"):
        body = body.rstrip().removesuffix(opening["fence"])
    unquoted: dict[str, str] = {}
    try:
        header, repaired = load(header_text, first_line), False
    except BadSyntax as fault:
        header, repaired = _repair(header_text, first_line, known, unquoted, fault), True
    if next(reversed(header.values), None) == "description" and not header_text.endswith('"\n'):
        _refuse_cut_header(body, body_line)
    return Page(header, header_text, body, body_line, first_line > 2, repaired, unquoted)


def compose(fields: Mapping[str, Any], text: str, comments: str = "") -> str:
    header = f"---\n{comments}{yaml_dump.dump(fields)}---\n"
    return f"{header}\n{text}" if text else header


def untabbed(header: str) -> str:
    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), header)


def _refuse_cut_header(body: str, body_line: int) -> None:
    """A `---` line in a description must not turn the limits below it into prose."""
    end = body.find("\n---")
    limit = _LIMIT_KEY.search(body, 0, max(end, 0))
    if limit and limit[0][0].isalpha() and "```" not in body[:end]:
        cause = "A `---` line ends the header above this limit, so it may or may not apply."
        line = body_line + body.count("\n", 0, limit.start())
        raise Malformed(cause, "Remove the `---` line from the description.", line)


def _repair(
    text: str, first_line: int, known: Collection[str], unquoted: dict[str, str], fault: BadSyntax
) -> Document:
    """Read each entry by itself, and take as text those that hold prose or a list of names."""
    values: dict[str, Any] = {}
    lines: dict[str, int] = {}
    repeated: list[Repeat] = []
    for key, line, entry in _entries(untabbed(text), first_line, known, fault):
        if key in values:
            repeated.append(Repeat(key, line, key))
        lines[key] = line
        try:
            parsed = load("\n".join(entry) + "\n", line)
        except BadSyntax:
            parsed = None
        if parsed and list(parsed.values) == [key]:
            values[key] = parsed.values[key]
            repeated += parsed.repeated
            continue
        first = entry[0].partition(":")[2].strip()
        rest = "\n".join(part.strip() for part in entry[1:]).rstrip()
        if rest and key.lower() != "description" and (key in known or _LIMIT_KEY.match(entry[0])):
            raise fault
        if hidden := _LIMIT_KEY.search(rest):
            cause = f"This line may be a limit on the agent, or part of its {key}."
            fix = f"Put the {key} in quotes, and start each key at the margin as `key: value`."
            raise Malformed(cause, fix, line + 1 + rest.count("\n", 0, hidden.start()))
        if _LIMIT_KEY.match(entry[0]) and not _is_list_of_names(first):
            raise Malformed(fault.cause, fault.fix, line)
        values[key] = unquoted[key] = f"{first}\n{rest}".strip()
    return Document(values, lines, tuple(repeated))


def _is_list_of_names(text: str) -> bool:
    return not any(mark in text for mark in ("[", "]", "{", "'", '"', "#", ": "))


def _entries(
    text: str, first_line: int, known: Collection[str], fault: BadSyntax
) -> list[tuple[str, int, list[str]]]:
    entries: list[tuple[str, int, list[str]]] = []
    examples = 0
    for line, content in enumerate(text.split("\n"), first_line):
        key = found[1] if (found := _KEY.match(content)) else None
        if key and entries and entries[-1][0].lower() == "description":
            is_key = key in known or _LIMIT_KEY.match(content)
            is_prose = not key[0].islower() or key in _SPEAKERS
            if examples > 0 or (is_prose and not is_key):
                key = None
        if key:
            entries.append((key, line, [content]))
            examples = 0
        elif entries:
            entries[-1][2].append(content)
        elif content.strip() and not content.lstrip().startswith("#"):
            raise fault
        if not key or content.rstrip().endswith("<example>"):
            examples += content.count("<example>") - content.count("</example>")
    return entries
