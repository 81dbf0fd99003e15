"""What can still undo the policy in Claude Code, as far as files show it."""

from collections.abc import Iterator, Sequence
from typing import Any

from agentteamsd.model.finding import Finding, error, warning
from agentteamsd.policy.claude_wiring import LOCAL_SETTINGS, SETTINGS
from agentteamsd.policy.grants import RESERVED
from agentteamsd.policy.wiring import setting, value_at

PROJECT_FILES = (SETTINGS, LOCAL_SETTINGS, ".mcp.json")
# An administrator's settings, which outrank the command line.
MANAGED_FOLDERS = ("/etc/claude-code/", "/Library/Application Support/ClaudeCode/")

_UNGATED = "turns the gate off, so built-in subagents can write"
_OUTSIDE = "lets commands use services outside the sandbox"

# The command line can turn these off again.
_FLAGS = {
    "disableAllHooks": _UNGATED,
    "env.CLAUDE_CODE_SAFE_MODE": _UNGATED,
    "env.CLAUDE_CODE_SIMPLE": "turns the gate and the team's agents off",
    "sandbox.filesystem.disabled": "lets commands write the brief and the daemon's state",
    "sandbox.network.allowAllUnixSockets": _OUTSIDE,
    "sandbox.allowAppleEvents": _OUTSIDE,
    "sandbox.enableWeakerNestedSandbox": "lets commands see processes outside the sandbox",
}
_MANAGED_FLAGS = {**_FLAGS, "allowManagedHooksOnly": _UNGATED}
# Claude joins a list from all its settings files, so nothing outranks these.
_LISTS = {
    "sandbox.excludedCommands": "lets commands run outside the sandbox",
    "sandbox.network.allowUnixSockets": _OUTSIDE,
}

FLAGS_OFF = [setting(flag, "0" if flag.startswith("env.") else False) for flag in _FLAGS]


def _openings(path: str, document: dict[str, Any], effects: dict[str, str]) -> Iterator[Finding]:
    for dotted, effect in effects.items():
        value = value_at(document, tuple(dotted.split(".")))
        if value and value not in ("0", "false"):
            yield error("wiring-hole", path, f'"{dotted}" {effect}.', "Remove that setting.")


def lasting_holes(path: str, document: dict[str, Any], root: str) -> Iterator[Finding]:
    """Those that FLAGS_OFF on the command line does not close."""
    yield from _openings(path, document, _LISTS)
    if path.startswith(MANAGED_FOLDERS):
        yield from _openings(path, document, _MANAGED_FLAGS)
    for keys in (("mcpServers",), ("projects", root, "mcpServers")):
        servers = value_at(document, keys)
        for name in RESERVED if isinstance(servers, dict) else ():
            if name in servers:
                message = f'A server named "{name}" here would take the runner\'s calls.'
                yield error("wiring-hole", path, message, "Rename or remove it.")


def holes(path: str, document: dict[str, Any], root: str) -> Iterator[Finding]:
    yield from lasting_holes(path, document, root)
    if not path.startswith(MANAGED_FOLDERS):
        yield from _openings(path, document, _FLAGS)
    if value_at(document, ("permissions", "defaultMode")) == "bypassPermissions":
        message = 'Under "bypassPermissions" the orchestrator edits files outside the project.'
        yield warning("wiring-hole", path, message, 'Use "acceptEdits".')


def shadowing_team(folder: str) -> Finding:
    message = "A session started beside this folder prefers its agents to the team's."
    return error("wiring-hole", folder, message, "Remove it, or move its agents into the source.")


def replaceable(program: str) -> Finding:
    message = "This runs outside the sandbox, but lies in the project, where agents can replace it."
    return error("wiring-hole", program, message, "Install it outside the project.")


def missing_programs(programs: Sequence[str], place: str) -> Iterator[Finding]:
    for program in programs:
        message = f"{program} is not installed, and Claude Code needs it under this brief."
        package = {"bwrap": "bubblewrap", "socat": "socat"}.get(program)
        fix = f"Install the {package} package."
        if package is None:
            fix = 'Install it, or name another interpreter as "python" in the brief\'s "sync".'
        yield warning("missing-program", place, message, fix)


def not_at_git_root() -> Finding:
    message = "This is not a git repository's root, so a session in a subfolder has no policy."
    fix = "Start Claude Code here or with `agentteams launch claude`, or run `git init`."
    return warning("wiring-subfolder", LOCAL_SETTINGS, message, fix)


def nested_repository(folder: str) -> Finding:
    message = "This is a git repository of its own, so a session started in it has no policy."
    fix = "Start Claude Code in the project's root or with `agentteams launch claude`."
    return warning("wiring-subfolder", folder, message, fix)
