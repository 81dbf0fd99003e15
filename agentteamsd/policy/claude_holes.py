"""What can still undo the policy in Claude Code, as far as files show it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agentteamsd.model.finding import Finding, error, warning
from agentteamsd.policy.claude_wiring import LOCAL_SETTINGS, SETTINGS
from agentteamsd.policy.grants import RESERVED
from agentteamsd.policy.wiring import value_at

USER_SETTINGS = "~/.claude/settings.json"
USER_STATE = "~/.claude.json"
MANAGED = ("/etc/claude-code/managed-settings.json", "/etc/claude-code/managed-mcp.json")
PROJECT_FILES = (SETTINGS, LOCAL_SETTINGS, ".mcp.json")
PERSONAL_FILES = (USER_SETTINGS, USER_STATE, *MANAGED)

_OPENINGS = {
    "disableAllHooks": "turns the gate off, so built-in subagents can write",
    "allowManagedHooksOnly": "turns the gate off, so built-in subagents can write",
    "sandbox.excludedCommands": "lets commands run outside the sandbox",
    "sandbox.network.allowAllUnixSockets": "lets a command reach the daemon and approve a loosening",
    "sandbox.enableWeakerNestedSandbox": "weakens the sandbox",
}


def holes(documents: Mapping[str, dict[str, Any]], root: str) -> Iterator[Finding]:
    """`documents` are those of PROJECT_FILES and PERSONAL_FILES that exist."""
    for path, document in documents.items():
        for dotted, effect in _OPENINGS.items():
            if value_at(document, tuple(dotted.split("."))):
                yield error("wiring-hole", path, f'"{dotted}" {effect}.', "Remove that setting.")
        if value_at(document, ("permissions", "defaultMode")) == "bypassPermissions":
            message = 'The policy has not been tested under "bypassPermissions".'
            yield warning("wiring-untested", path, message, 'Use "acceptEdits".')
        for keys in (("mcpServers",), ("projects", root, "mcpServers")):
            servers = value_at(document, keys)
            for name in RESERVED if isinstance(servers, dict) else ():
                if name in servers:
                    message = f'A server named "{name}" here would take the runner\'s calls.'
                    yield error("wiring-hole", path, message, "Rename or remove it.")


def shadows(nested: Sequence[str]) -> Iterator[Finding]:
    for folder in nested:
        message = "A session started beside this folder prefers its agents to the team's."
        yield error(
            "wiring-hole", folder, message, "Remove it, or move its agents into the source."
        )


def missing_programs(programs: Sequence[str], place: str) -> Iterator[Finding]:
    for program in programs:
        message = f"{program} is not installed, and Claude Code will not work under this policy without it."
        fix = "Install the bubblewrap, socat and python3 packages."
        yield warning("missing-program", place, message, fix)


def not_at_git_root() -> Finding:
    message = "This project is not the root of a git repository, so a session started in a subfolder has no policy."
    fix = "Start Claude Code here or with `agentteams launch claude`, or run `git init`."
    return warning("wiring-subfolder", LOCAL_SETTINGS, message, fix)
