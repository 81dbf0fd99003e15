"""Limits that a format has no key for, kept in comments so that they survive the way back.

# agentteams-declared-tools: read, search, edit/create
# agentteams-declared-delegates: reviewer
"""

import re
from collections.abc import Iterable
from functools import cache

from agentteamsd.frameworks.reading import slugs_of
from agentteamsd.frameworks.rendering import Target
from agentteamsd.frameworks.shapes import comma_list
from agentteamsd.frameworks.vocabulary import READ_ONLY
from agentteamsd.model.agent import ABILITIES, Ability, Scope, Tools

_TOOLS = "# agentteams-declared-tools:"
_DELEGATES = "# agentteams-declared-delegates:"
ALL_TOOLS = f"{_TOOLS} all\n"
_MEANINGS = {
    **{scope.value: members for scope, members in ABILITIES.items()},
    **{f"{scope}/{one}": frozenset({one}) for scope in ABILITIES for one in ABILITIES[scope]},
}
_LEADING_COMMENTS = re.compile(r"(?:#.*\n)*")


def comments(target: Target) -> str:
    text = ""
    if target.agent.tools is not None:
        text = f"{_TOOLS} {', '.join(words_for(_held(target.agent.tools))) or 'none'}\n"
    if (delegates := target.delegates()) is not None:
        text += f"{_DELEGATES} {', '.join(delegates)}".rstrip() + "\n"
        if not target.own:
            target.unenforced("agents", f"{target.host} does not limit whom an agent delegates to.")
    return text


def _held(tools: Tools) -> frozenset[Ability]:
    """These hosts edit a notebook as any other file, so that ability alone earns nothing."""
    lone = () if Ability.EDIT in tools.abilities else (Ability.EDIT_NOTEBOOK,)
    return tools.abilities.difference(lone)


@cache
def words_for(abilities: frozenset[Ability]) -> tuple[str, ...]:
    words = []
    for scope, members in ABILITIES.items():
        if members <= abilities:
            words.append(scope.value)
        else:
            words += sorted(f"{scope}/{one}" for one in members & abilities)
    return tuple(words)


def abilities_for(words: Iterable[str]) -> frozenset[Ability]:
    return frozenset().union(*(_MEANINGS.get(word, ()) for word in words))


def leading_comments(text: str) -> str:
    found = _LEADING_COMMENTS.match(text)
    return found[0] if found else ""


def abilities_in(text: str) -> frozenset[Ability] | None:
    words = _words_after(_TOOLS, text)
    return None if words is None or words == ["all"] else abilities_for(words)


def delegates_in(text: str) -> tuple[str, ...] | None:
    names = _words_after(_DELEGATES, text)
    return None if names is None else slugs_of(names)


def is_read_only(target: Target, tools: Tools) -> bool:
    """For a host whose one limit is a read-only flag."""
    held = _held(tools)
    target.drop_abilities(held)
    return held.isdisjoint(ABILITIES[Scope.EDIT])


def tools_under_flag(declared: frozenset[Ability] | None, *, read_only: bool) -> Tools | None:
    """A read-only shell is a limited one, so only a declaration brings the shell back."""
    if declared is None:
        return Tools(READ_ONLY, unmapped=("read-only shell",), spelled=()) if read_only else None
    return Tools(declared - ABILITIES[Scope.EDIT] if read_only else declared, spelled=())


def _words_after(label: str, text: str) -> list[str] | None:
    start = 0 if text.startswith(label) else text.find("\n" + label) + 1 or None
    if start is None:
        return None
    return comma_list(text[start + len(label) :].partition("\n")[0])
