"""What the brief's runner keys must satisfy, beyond their types."""

import re
from collections.abc import Iterator

from agentteamsd.model.agent import ORCHESTRATOR
from agentteamsd.model.brief import Brief, CommandRule, Confinement, Gate, Grant
from agentteamsd.policy.runner_paths import (
    in_scope,
    is_control_plane,
    is_pattern,
    protection,
    segments,
    spelling_problem,
    within,
)

Problems = Iterator[tuple[str, str]]  # (message, fix)

_SLUG = re.compile(r"[a-z0-9][a-z0-9-]*")
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish", "csh", "tcsh"})
_RISKY_ARGUMENTS = ("-x", "--plugin=x", "../x", "a/../x", "/x", "~/x")
_PLACEHOLDERS = ("{file}", "{path}")
_RESERVED_NAMES = ("gate_exec", "gate_argv_sha256")
_RELATIVE = 'Write it from the project\'s root with forward slashes, as in "src/".'


def runner_problems(brief: Brief, brief_path: str) -> list[tuple[str, str, str]]:
    """Each fault as (top-level key, message, fix)."""
    found: list[tuple[str, str, str]] = []

    def add(key: str, place: str, problems: Problems) -> None:
        found.extend((key, f"{key}{place}: {message}", fix) for message, fix in problems)

    for slug, grant in brief.mcp_grants.items():
        add("mcp_grants", f".{slug}", _grant(slug, grant))
    for slug, policy in brief.agent_policies.items():
        add("agent_policies", f".{slug}", _lower_case(slug))
        for scope in policy.write_scopes:
            add("agent_policies", f".{slug}.write_scopes", _scope(scope, brief_path))
        for index, rule in enumerate(policy.commands):
            add("agent_policies", f".{slug}.commands[{index}]", _command(rule, brief, brief_path))
    for name, gate in brief.proposal_gates.items():
        add("proposal_gates", f".{name}", _gate(gate))
    for glob in brief.protected_paths:
        add("protected_paths", "", _relative(glob))
    for slug, confinement in brief.confined_programs.items():
        add("confined_programs", f".{slug}", _confinement(slug, confinement, brief, brief_path))
    return found


def _grant(slug: str, grant: Grant) -> Problems:
    if slug == ORCHESTRATOR:
        yield "the orchestrator takes no grant, since it writes for itself.", "Remove this entry."
    elif not _SLUG.fullmatch(slug):
        yield (
            f'"{slug}" is not a slug.',
            "Use the agent's slug: lower-case letters, digits and hyphens, with no hyphen first.",
        )
    if len(set(grant.tools)) < len(grant.tools):
        yield "a tool is listed twice (duplicate).", "List each tool once."


def _lower_case(slug: str) -> Problems:
    if slug != slug.lower():
        yield "a slug is in lower case, so this would apply to nobody.", f'Write "{slug.lower()}".'


def _relative(path: str) -> Problems:
    if problem := spelling_problem(path):
        yield f'"{path}" {problem}.', _RELATIVE


def _scope(scope: str, brief_path: str) -> Problems:
    yield from _relative(scope)
    if not segments(scope) or in_scope(brief_path, scope):
        yield (
            f'"{scope}" covers the brief, {brief_path}.',
            'Name the files or folders that the agent works in, as in "src/".',
        )
    elif is_pattern(scope):
        yield from _anchored(scope)
        if "**" in scope or {"", "."} & set(scope.removesuffix("/").split("/")):
            yield (
                f'the pattern "{scope}" has "**", "." or an empty segment.',
                'End it with "/" to take a whole subtree, as in "src/*/".',
            )


def _anchored(pattern: str) -> Problems:
    first = pattern.partition("/")[0]
    if first in ("", ".") or is_pattern(first):
        yield f'"{pattern}" does not start with a plain folder name.', 'Start it as in "src/*.py".'
    elif is_control_plane(pattern):
        yield f'"{pattern}" is in the control plane.', "Remove it: the runner never writes there."


def _program(argv: tuple[str, ...]) -> Problems:
    if argv[0].rpartition("/")[2].casefold() in _SHELLS:
        yield f'"{argv[0]}" is a shell, which would run anything.', "Name the program itself."
    elif not argv[0] or ("/" in argv[0] and not argv[0].startswith("/")):
        yield (
            f'"{argv[0]}" is neither a program\'s name nor an absolute path.',
            "Name a program outside the project; a script can be its argument.",
        )
    if any("\0" in argument for argument in argv):
        yield "an argument holds a NUL character.", "Remove it."


def _command(rule: CommandRule, brief: Brief, brief_path: str) -> Problems:
    yield from _program(rule.prefix)
    yield from _relative(rule.cwd)
    for pattern in rule.args:
        yield from _argument_pattern(pattern)
    if rule.variadic and not rule.args:
        yield '"variadic" has no pattern to repeat.', 'Add one to "args", or remove "variadic".'
    for glob in rule.writes:
        yield from _relative(glob)
        yield from _anchored(glob)
        if within(brief_path, glob.partition("/")[0]):
            yield f'"{glob}" can reach the brief, {brief_path}.', "Name another folder."
    for name in rule.stdin_gates or ():
        if name not in brief.proposal_gates:
            yield f'the gate "{name}" is not defined.', 'Add it to "proposal_gates".'


def _argument_pattern(pattern: str) -> Problems:
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        yield f'"{pattern}" is not a regular expression: {error}.', "Correct it."
        return
    if risky := next(filter(compiled.fullmatch, _RISKY_ARGUMENTS), None):
        yield (
            f'"{pattern}" accepts "{risky}", so it lets through options or outside paths.',
            'Narrow it, as in "all|test" or "tests/[a-z_]+[.]py".',
        )


def _gate(gate: Gate) -> Problems:
    yield from _program(gate.argv)
    yield from _exec_paths(gate.exec)
    yield from _relative(gate.glob or "")
    for index, argument in enumerate(gate.argv):
        whole = index > 0 and argument in _PLACEHOLDERS
        if not whole and any(placeholder in argument for placeholder in _PLACEHOLDERS):
            yield (
                f'"{argument}" uses a placeholder as something other than a whole argument.',
                "Give {file} or {path} an argument of its own, after the program.",
            )


def _exec_paths(paths: tuple[str, ...]) -> Problems:
    for path in paths:
        if not path.startswith(("/", "~/")) or not path.isprintable():
            yield f'the exec path "{path}" is not absolute.', 'Start it with "/" or "~/".'
        elif not segments(path.removeprefix("~")):
            yield f'the exec path "{path}" is too wide.', 'Name a folder such as "/usr/bin".'


def _confinement(slug: str, confinement: Confinement, brief: Brief, brief_path: str) -> Problems:
    if slug in _RESERVED_NAMES:
        yield "this name is reserved.", "Use an agent's slug."
    yield from _lower_case(slug)
    yield from _exec_paths(confinement.exec)
    source = [brief.sync.source] if brief.sync else []
    kept = [brief_path, ".github/agents", *source, *brief.protected_paths]
    fix = 'Name a folder that holds only what commands make, such as "build".'
    for folder in confinement.write:
        yield from _relative(folder)
        if is_pattern(folder):
            yield f'the write folder "{folder}" is a pattern.', fix
        elif reason := protection(folder, brief, brief_path):
            yield f'the write folder "{folder}" {reason}.', fix
        elif held := next((path for path in kept if within(path, folder)), None):
            yield f'the write folder "{folder}" holds {held}, which is protected.', fix
