"""Keeping text as text in a Goose recipe, which passes through a template engine twice.

Goose expands the whole file before it parses the YAML, so a YAML escape hides a brace from that.
When it delegates, it also expands the parsed `instructions`, and drops them all if that fails.
"""

import re
from typing import Any

from agentteamsd.frameworks import yaml_dump

TEXT_KEYS = ("instructions", "prompt")

_OPENER = re.compile(r"\{(?=[{%#])")
_EMPTY_STRING = re.compile(r':\s*""')  # which Goose rewrites with single quotes, even in a block
_AUTHORS_ESCAPE = re.compile(r"""\{%-? *(?:end)?raw *-?%\}|\{\{ *(['"])([{}%#]+)\1 *\}\}""")
_RAW, _END_RAW = "{% raw %}\n", "{% endraw %}\n"
_EARLY_END = re.compile(r"\{%(?=[-+]?\s*endraw)")
_HIDDEN_END = "{% endraw %}{{ '{%' }}{% raw %}"


def is_template(text: str) -> bool:
    return "{" in text and _OPENER.search(text) is not None


def entry(key: str, value: Any, *, as_template: bool) -> str:
    """One top-level entry of a recipe. Only a recipe with parameters is meant `as_template`."""
    if key not in TEXT_KEYS or not isinstance(value, str):
        text = yaml_dump.dump({key: value})
        return text if as_template or "{" not in text else _OPENER.sub(r"\\x7b", text)
    if as_template:
        return yaml_dump.literal(key, value)
    if is_template(value):
        if key == "instructions":
            value = _RAW + _EARLY_END.sub(_HIDDEN_END, value) + _END_RAW
    elif not ('""' in value and _EMPTY_STRING.search(value)):
        return yaml_dump.literal(key, value)
    return _OPENER.sub(r"\\x7b", yaml_dump.quoted_lines(key, value))


def unescaped(value: str, *, as_template: bool) -> str:
    """The text that a parsed value stands for."""
    if as_template:
        return _AUTHORS_ESCAPE.sub(r"\2", value)
    if value.startswith(_RAW) and value.endswith(_END_RAW):
        return value[len(_RAW) : -len(_END_RAW)].replace(_HIDDEN_END, "{%")
    return value
