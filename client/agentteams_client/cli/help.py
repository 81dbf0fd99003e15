"""`--help`, written from the table of commands."""

import shutil
import textwrap
from collections.abc import Iterable

from agentteams_client.cli.arguments import did_you_mean
from agentteams_client.cli.commands import COMMANDS, GLOBAL_OPTIONS, SECTIONS, subcommands
from agentteams_client.cli.grammar import Command, Option, UsageError
from agentteams_client.cli.terminal import Terminal

EXIT_STATUS = (
    ("0", "done"),
    ("1", "refused, errors, conflicts, a held change or drift"),
    ("2", "a folder cannot be written, or bad usage"),
    ("3", "the daemon could not be reached or started"),
)


def show_help(out: Terminal, topic: str) -> None:
    if not topic:
        _overview(out)
    elif topic in COMMANDS:
        _command(out, COMMANDS[topic])
    elif members := subcommands(topic):
        out.line(("bold", "Usage: "), f"agentteams {topic} {'|'.join(members)}")
        _section(out, "Commands", _commands(COMMANDS[f"{topic} {member}"] for member in members))
    else:
        raise UsageError(f"There is no command `{topic}`.{did_you_mean(topic, COMMANDS)}")


def _overview(out: Terminal) -> None:
    out.line("Keeps a team of AI agents rendered for every host, under one write policy.")
    out.line()
    out.line(("bold", "Usage: "), "agentteams COMMAND [FLAGS]")
    _examples(out, ["init --write-policy", "watch", "audit", "help import"])
    for title, commands in SECTIONS.items():
        _section(out, title, _commands(commands))
    _section(out, "Flags of every command", _options(GLOBAL_OPTIONS))
    _section(out, "Exit status", EXIT_STATUS)


def _command(out: Terminal, command: Command) -> None:
    shown = [option for option in command.options if option.required or not option.is_flag]
    usage = [option.spelling if option.required else f"[{option.spelling}]" for option in shown]
    usage.insert(len(usage) - ("[-- ARGS]" in usage), "[FLAGS]")
    out.line(f"{command.summary}.")
    out.line()
    out.line(("bold", "Usage: "), " ".join(["agentteams", command.name, *usage]))
    if command.options:
        _section(out, "Arguments", _options(command.options))
    _section(out, "Flags of every command", _options(GLOBAL_OPTIONS))
    _examples(out, command.examples)


def _commands(commands: Iterable[Command]) -> list[tuple[str, str]]:
    return [(command.name, command.summary) for command in commands]


def _options(options: Iterable[Option]) -> list[tuple[str, str]]:
    """Choices that several options share are listed once."""
    rows = []
    listed: set[tuple[str, ...]] = {()}
    for option in options:
        choices = tuple(option.choices)
        suffix = "" if choices in listed else f": {', '.join(choices)}"
        listed.add(choices)
        rows.append((option.spelling, option.summary + suffix))
    return rows


def _section(out: Terminal, title: str, rows: Iterable[tuple[str, str]]) -> None:
    out.line()
    out.line(("bold", f"{title}:"))
    rows = list(rows)
    names = max(14, *(len(name) for name, _ in rows))
    room = max(30, shutil.get_terminal_size().columns - names - 4)
    for name, text in rows:
        for number, line in enumerate(textwrap.wrap(text, room, break_on_hyphens=False)):
            out.line("  ", ("cyan", ("" if number else name).ljust(names)), "  ", line)


def _examples(out: Terminal, examples: Iterable[str]) -> None:
    out.line()
    out.line(("bold", "Examples:"))
    for example in examples:
        out.line(f"  agentteams {example}")
