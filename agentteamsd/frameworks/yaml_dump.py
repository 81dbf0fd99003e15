"""YAML that every host reads back the same, whether it follows version 1.1 or 1.2."""

import re
from collections.abc import Mapping
from functools import lru_cache
from json.encoder import encode_basestring
from typing import Any

_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9_ ,.()/*-]*(?<! )")
_KEYWORDS = frozenset({"null", "true", "false", "yes", "no", "on", "off", "y", "n"})
_ALWAYS_QUOTED = frozenset({"description", "command", "cmd", "prompt"})
_INVISIBLE = "\u2028\u2029\ufeff\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(f"[\x7f-\x9f{_INVISIBLE}]")
_C1_CONTROL = re.compile(rb"\xc2[\x80-\x9f]")
_CONTROL_BYTES = bytes([*range(0x09), *range(0x0B, 0x20), 0x7F])


def dump(fields: Mapping[str, Any]) -> str:
    """The result never holds three hyphens, where Claude Code would end a header."""
    return _mapping(fields, "")


def literal(key: str, text: str) -> str:
    """A top-level entry for long text, as a block that people can read wherever YAML allows."""
    if text.isspace() or not text.endswith("\n") or text.endswith("\n\n") or has_controls(text):
        return f"{key}: {quote(text)}\n"
    block = "\n".join([line and "  " + line for line in text.split("\n")])
    return f"{key}: |{'2' if text[0].isspace() else ''}\n{block}"


def quoted_lines(key: str, text: str) -> str:
    """A top-level entry for long text that needs escapes, with its lines still apart."""
    # Escaped backslashes step aside, so that the two characters of a literal "\n" are not split.
    escaped = quote(text)[1:-1].replace("\\\\", "\0").replace("\\n", "\\n\\\n  ")
    lines = ("\\\n  " + escaped.replace("\0", "\\\\")).replace("\n   ", "\n  \\ ")
    return f'{key}: "{lines}"\n'


def has_controls(text: str) -> bool:
    """Whether anything but tabs and line feeds needs an escape. A regex takes ten times longer."""
    encoded = text.encode(errors="replace")
    if len(encoded.translate(None, _CONTROL_BYTES)) != len(encoded):
        return True
    if text.isascii():
        return False
    in_c1_range = b"\xc2" in encoded and _C1_CONTROL.search(encoded) is not None
    return in_c1_range or any(char in text for char in _INVISIBLE)


def quote(text: str) -> str:
    quoted = encode_basestring(text)
    if not quoted.isprintable():
        quoted = _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)
    return quoted.replace("---", r"\x2d\x2d\x2d")


def _mapping(fields: Mapping[str, Any], indent: str) -> str:
    lines = []
    for key, value in fields.items():
        if isinstance(value, str):
            written = f" {quote(value) if key in _ALWAYS_QUOTED else _text(value)}\n"
        elif isinstance(value, dict) and value:
            written = "\n" + _mapping(value, indent + "  ")
        elif isinstance(value, list | tuple) and dict in map(type, value):
            written = "\n" + "".join([_item(item, indent) for item in value])
        else:
            written = f" {_flow(value)}\n"
        lines.append(f"{indent}{_text(key)}:{written}")
    return "".join(lines)


def _item(value: Any, indent: str) -> str:
    if isinstance(value, dict) and value:
        return f"{indent}  - {_mapping(value, indent + '    ').lstrip(' ')}"
    return f"{indent}  - {_flow(value)}\n"


@lru_cache(maxsize=256)  # a team repeats the same few keys and words
def _text(text: str) -> str:
    plain = _PLAIN.fullmatch(text) and "---" not in text and text.lower() not in _KEYWORDS
    return text if plain else quote(text)


def _flow(value: Any) -> str:
    match value:
        case str():
            return quote(value)
        case None:
            return "null"
        case bool() | int():
            return str(value).lower()
        case float():  # YAML 1.1 needs the point in 1.0e-07
            return str(value) if "." in str(value) else str(value).replace("e", ".0e")
        case list() | tuple():
            return f"[{', '.join(map(_flow, value))}]"
        case dict():
            return "{" + ", ".join(f"{quote(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    return quote(str(value))
