"""From words to an `Invocation`, by the table of commands. `argparse` alone would cost 8-28 ms."""

from __future__ import annotations

import os

from agentteams_client.cli.commands import COMMANDS, GLOBAL_OPTIONS, subcommands
from agentteams_client.cli.grammar import (
    FILE,
    FOLDER,
    LIST,
    REST,
    SID,
    Command,
    Invocation,
    Option,
    UsageError,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

SHORT_FLAGS = {"-h": "--help", "-v": "--verbose"}


def parse(words: list[str]) -> Invocation:
    split = words.index("--") if "--" in words else len(words)
    flags = [SHORT_FLAGS.get(word, word) for word in words[:split]]
    name, flags = take_command(flags)
    if "--version" in flags:
        return Invocation(COMMANDS["version"], {"json": "--json" in flags})
    if "--help" in flags or not words:
        return Invocation(COMMANDS["help"], {"topic": name})
    if name == "help":
        return Invocation(COMMANDS["help"], {"topic": take_command(flags)[0]})
    command = COMMANDS.get(name) or _no_such_command(name)
    params = _read(command, flags, words[split + 1 :])
    if command.needs_daemon and params.get("no_daemon"):
        raise UsageError(f"`{name}` needs the daemon, so it cannot take --no-daemon.", name)
    _anchor_paths(command, params)
    return Invocation(command, params)


def take_command(words: list[str]) -> tuple[str, list[str]]:
    """The command's name, which may be partial or unknown, and the other words."""
    takes_value = {option.name: bool(option.value) for option in GLOBAL_OPTIONS}
    name = ""
    others: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if word.partition("=")[0] in takes_value:
            others.append(word)
            if takes_value.get(word) and (value := next(remaining, None)) is not None:
                others.append(value)
        elif word.startswith("-"):
            others.append(word)
            break
        else:
            name = f"{name} {word}".strip()
            if not subcommands(name):
                break
    others += remaining
    if not name:
        flags = {word.partition("=")[0] for word in others}
        name = next((each.name for each in COMMANDS.values() if each.selector in flags), "")
    return name, others


def _no_such_command(name: str) -> Command:
    if not name:
        raise UsageError("Start with a command.")
    if choices := subcommands(name):
        raise UsageError(f"`{name}` needs one of: {', '.join(choices)}.", name)
    raise UsageError(f"There is no command `{name}`.{did_you_mean(name, COMMANDS)}")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    names, word = list(known), word.lower()
    close = [name for name in names if name.startswith(f"{word}-")]
    close = close or get_close_matches(word, names, n=1)
    return f" Did you mean `{'` or `'.join(close)}`?" if close else ""


def _read(command: Command, words: list[str], after_dashes: list[str]) -> dict[str, Any]:
    flags = {
        option.name: option for option in (*command.options, *GLOBAL_OPTIONS) if option.is_flag
    }
    params: dict[str, Any] = {}
    plain: list[str] = []
    remaining = iter(words)
    for word in remaining:
        name, equals, text = word.partition("=")
        if not word.startswith("-"):
            plain.append(word)
        elif option := flags.get(name):
            if option.value and not equals:
                text = next(remaining, "")
                text = "" if text.startswith("--") else text
            elif equals and not option.value:
                raise UsageError(f"{name} takes no value.", command.name)
            value = _value(command, option, text) if option.value else True
            if params.setdefault(option.param, value) != value:
                raise UsageError(f"{name} is given twice.", command.name)
        elif word != command.selector:
            takes_rest = any(option.value == REST for option in command.options)
            hint = " Put the host's flags after `--`." if takes_rest else did_you_mean(name, flags)
            raise UsageError(f"`{command.name}` has no flag {name}.{hint}", command.name)

    plain += after_dashes
    for option in command.options:
        if option.value == REST:
            params[option.param], plain = plain, []
        elif plain and not option.is_flag:
            params[option.param] = _value(command, option, plain.pop(0))
        elif option.required and option.param not in params:
            raise UsageError(f"`{command.name}` needs {option.spelling}.", command.name)
    if plain:
        raise UsageError(f"`{command.name}` does not take `{plain[0]}`.", command.name)
    return params


def _value(command: Command, option: Option, text: str) -> str | list[str]:
    if not text:
        raise UsageError(f"A value is missing: {option.spelling}.", command.name)
    if option.value == SID and (len(text) != 32 or text.strip("0123456789abcdef")):
        raise UsageError(f"`{text}` is not an id; `staged list` prints them in full.", command.name)
    if not option.choices:
        return text
    items = [item.strip() for item in text.split(",")] if option.value == LIST else [text]
    for item in items:
        if item.lower() not in option.choices:
            hint = did_you_mean(item, option.choices)
            known = ", ".join(option.choices)
            raise UsageError(f"`{item}` is not one of {known}.{hint}", command.name)
    return [item.lower() for item in items] if option.value == LIST else text.lower()


def _anchor_paths(command: Command, params: dict[str, Any]) -> None:
    """Paths start at `--project` if it is given, which is the RPC's own rule, and else here."""
    if "project" in params:
        if not os.path.isdir(params["project"]) and command.name not in ("unwatch", "status"):
            raise UsageError(f"--project {params['project']} is not a folder.", command.name)
        params["project"] = os.path.abspath(params["project"])
        return
    for option in command.options:
        if option.value in (FOLDER, FILE) and option.param in params:
            params[option.param] = os.path.abspath(params[option.param])
