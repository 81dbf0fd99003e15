"""TOML, with the one long string of an agent kept away from the slow, pure-Python libraries."""

import re
from collections.abc import Mapping
from typing import Any

from agentteamsd.frameworks.reading import check_depth, too_deep
from agentteamsd.frameworks.yaml_dump import has_controls
from agentteamsd.frameworks.yaml_load import Document, Malformed
from agentteamsd.model.limits import NESTING_DEPTH

_LONG_STRING = re.compile(r"""^([\w-]+)[ \t]*=[ \t]*('{3}|"{3})\n?""", re.MULTILINE)
_STAND_IN = "\ufdd0"  # a noncharacter, which no real text holds
_KEY = re.compile(r"\[*[ \t]*([\w-]+)[ \t]*[=.\]]")
# tomllib takes quadratic time over the parts of a dotted key.
_DEEP_KEY = re.compile(
    rf"""(?:^|[{{,])[\[ \t]*+(?:(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+)"""
    rf"{{{NESTING_DEPTH}}}",
    re.MULTILINE,
)


def load(text: str) -> Document:
    """Raises `Malformed`."""
    if not text.strip():
        raise Malformed("The file is empty.", "Write the agent, or delete the file.", 1)
    if lifted := _lift(text):
        key, content, rest = lifted
        try:
            document = _parse(rest)
        except Malformed:
            return _parse(text)
        # Anything else means that the quotes we found were not that key's.
        if str(document.values.get(key)).rstrip("\n") == _STAND_IN:
            document.values[key] = content
            return document
    return _parse(text)


def _lift(text: str) -> tuple[str, str, str] | None:
    """The first multi-line string, if it has no escapes, and the text with a stand-in for it."""
    start = _LONG_STRING.search(text)
    if start is None:
        return None
    key, quotes = start.groups()
    end = text.find(quotes, start.end())
    content = text[start.end() : end]
    if end < 0 or has_controls(content) or (quotes == '"""' and "\\" in content):
        return None
    return key, content, text[: start.end()] + _STAND_IN + "\n" * content.count("\n") + text[end:]


def _parse(text: str) -> Document:
    import tomllib  # only Codex pays for the import

    if text.count(".") >= NESTING_DEPTH and _DEEP_KEY.search(text):
        raise too_deep()
    try:
        values = tomllib.loads(text)
    except RecursionError:
        raise too_deep() from None
    except ValueError as fault:
        cause, _, place = str(fault).partition(" (at ")
        line = int(found[1]) if (found := re.match(r"line (\d+)", place)) else text.count("\n") or 1
        fix = "Correct the TOML. Inside double quotes, write each backslash twice."
        raise Malformed(f"This is not valid TOML: {cause}.", fix, line) from None
    check_depth(values)
    lines: dict[str, int] = {}
    for number, content in enumerate(text.split("\n"), 1):
        if content and (key := _KEY.match(content)) and key[1] in values:
            lines.setdefault(key[1], number)
    return Document(values, lines)


def dump(fields: Mapping[str, Any], long_key: str) -> str:
    """Plain values, then the long string, then tables, which would swallow what follows them."""
    from tomli_w import dumps  # only Codex pays for the import

    plain, tables, long = {}, {}, ""
    for key, value in _without_nulls(fields).items():
        if key == long_key and _suits_a_block(value):
            long = _long_entry(key, value)
        elif isinstance(value, dict) or (isinstance(value, list) and dict in map(type, value)):
            tables[key] = value
        else:
            plain[key] = value
    return dumps(plain) + long + (f"\n{dumps(tables)}" if tables else "")


def _suits_a_block(value: Any) -> bool:
    return isinstance(value, str) and value.endswith("\n") and not has_controls(value)


def _long_entry(key: str, text: str) -> str:
    if "'''" not in text:
        return f"{key} = '''\n{text}'''\n"
    escaped = text.replace("\\", "\\\\").replace('"""', '""\\"')
    return f'{key} = """\n{escaped}"""\n'


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_without_nulls(item) for item in value if item is not None]
    return value
