"""YAML that every host reads back the same, whether it follows version 1.1 or 1.2."""

import re
from collections.abc import Iterator, Mapping
from json.encoder import encode_basestring
from typing import Any

_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9_ ,.()/*-]*(?<! )")
_KEYWORDS = frozenset({"null", "true", "false", "yes", "no", "on", "off", "y", "n"})
_ALWAYS_QUOTED = frozenset({"description", "command", "cmd", "prompt"})
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_CONTROL_BYTES = bytes([*range(0x09), *range(0x0B, 0x20), 0x7F])


def dump(fields: Mapping[str, Any]) -> str:
    """The result never holds three hyphens, where Claude Code would end a header."""
    return "".join(_mapping(fields, ""))


def literal(key: str, text: str) -> str:
    """A top-level entry for long text, as a block that people can read wherever YAML allows."""
    if not text.strip() or not text.endswith("\n") or text.endswith("\n\n") or has_controls(text):
        return f"{key}: {quote(text)}\n"
    block = text[:-1].replace("\n", "\n  ").replace("\n  \n", "\n\n")
    return f"{key}: |{'2' if text[0].isspace() else ''}\n  {block}\n"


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
    return not text.isascii() and _NEEDS_ESCAPE.search(text) is not None


def quote(text: str) -> str:
    quoted = _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", encode_basestring(text))
    return quoted.replace("---", r"\x2d\x2d\x2d")


def _mapping(fields: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in fields.items():
        start = f"{indent}{_text(key)}:"
        if isinstance(value, Mapping) and value:
            yield start + "\n"
            yield from _mapping(value, indent + "  ")
        elif isinstance(value, list | tuple) and any(isinstance(item, Mapping) for item in value):
            yield start + "\n"
            for item in value:
                if isinstance(item, Mapping) and item:
                    yield f"{indent}  - {''.join(_mapping(item, indent + '    ')).lstrip(' ')}"
                else:
                    yield f"{indent}  - {_flow(item)}\n"
        elif isinstance(value, str) and key not in _ALWAYS_QUOTED:
            yield f"{start} {_text(value)}\n"
        else:
            yield f"{start} {_flow(value)}\n"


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
        case Mapping():
            return "{" + ", ".join(f"{quote(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    return quote(str(value))
