"""Claude Code's settings. Its built-in subagents write whatever the agent files say."""

import re
import shlex
from collections.abc import Iterable

from agentteamsd import pinned
from agentteamsd.model.agent import ORCHESTRATOR, Framework
from agentteamsd.model.brief import Brief
from agentteamsd.model.paths import join
from agentteamsd.policy.grants import RESERVED
from agentteamsd.policy.runner_paths import CREDENTIALS
from agentteamsd.policy.section_text import REFERENCE_PATH
from agentteamsd.policy.wiring import Entry, Machine, items, setting

SETTINGS = ".claude/settings.json"
# Claude drops SETTINGS when it starts in a subfolder, but still reads this file at the git root.
LOCAL_SETTINGS = ".claude/settings.local.json"
USER_SETTINGS = "~/.claude/settings.json"
USER_STATE = "~/.claude.json"  # holds the user's MCP servers

_POLICY_PAGE = f".claude/agents/{REFERENCE_PATH}"
_USUAL_HOME = "~/.local/state/agentteamsd"


def claude_entries(
    brief: Brief,
    inputs: tuple[str, ...],
    *,
    switch: bool,
    orchestrator: bool,
    machine: Machine | None = None,
) -> list[Entry]:
    """For SETTINGS or, given a `machine`, for LOCAL_SETTINGS.

    `inputs` are the brief and the source folder, the latter with a trailing slash.
    """

    root = _escaped(machine.root) if machine else ""

    def rules(tool: str, patterns: Iterable[str]) -> list[Entry]:
        anchored = dict.fromkeys(_anchored(pattern, root) for pattern in patterns)
        return items("permissions.deny", *(f"{tool}({pattern})" for pattern in anchored))

    home = f"{machine.home if machine else _USUAL_HOME}/"
    unreadable = [_escaped(home)]
    if brief.privilege_profile == "exclusive":
        unreadable += [f"{folder}/" for folder in CREDENTIALS]
        for path in map(join, brief.protected_read_paths):  # a name or a glob, a file or a folder
            unreadable += [each + end for each in (_escaped(path), path) for end in ("", "/")]
    unwritable = [".claude/agents/references/"]
    if switch:
        unwritable = [".claude/", ".agentteams/", ".mcp.json", USER_SETTINGS, USER_STATE, *inputs]
        if Framework.CODEX in brief.targets:
            unwritable.append(".codex/")
    # No autoAllowBashIfSandboxed: which commands need a yes stays the user's choice.
    entries = [
        setting("sandbox.enabled", True),
        setting("sandbox.failIfUnavailable", True),
        setting("sandbox.allowUnsandboxedCommands", False),
        *items("sandbox.filesystem.allowWrite", *_write_roots(brief, machine)),
        *rules("Edit", map(_escaped, [*unwritable, home])),
        *rules("Read", unreadable),
    ]
    if not switch:
        return entries
    entries += items("hooks.PreToolUse", gate_hook(brief, machine))
    if orchestrator:
        entries.append(setting("agent", ORCHESTRATOR))
    if brief.needs_runner:
        entries += items("permissions.allow", *(f"mcp__{server}" for server in RESERVED))
    if machine:
        entries += items("permissions.additionalDirectories", machine.root)
    return entries


def _escaped(path: str) -> str:
    return re.sub(r"[\\*?\[\]]", r"\\\g<0>", path)


def _anchored(pattern: str, root: str) -> str:
    """In a rule, one leading slash means the project's root, and two the file system's."""
    if not pattern.startswith("~"):
        pattern = f"/{join(root, pattern)}{'/' if pattern.endswith('/') else ''}"
    return f"{pattern}**" if pattern.endswith("/") else pattern


def _write_roots(brief: Brief, machine: Machine | None) -> list[str]:
    roots = dict.fromkeys(map(join, brief.workspace_write_roots + brief.coordination_write_roots))
    return [f"{machine.root if machine else '.'}/{root}" for root in roots if root != "."]


def gate_hook(brief: Brief, machine: Machine | None = None) -> dict[str, object]:
    # Claude lets a call through on any status but 2, so a gate that cannot start must end in 2.
    command = f"{shlex.join([brief.python, *pinned.arguments(pinned.GATE)])} || exit 2"
    if machine:
        # Git leaves the local settings in place on a branch that has no policy, and so no gate.
        signs = (shlex.quote(f"{machine.root}/{path}") for path in (pinned.GATE, _POLICY_PAGE))
        command = "".join(f"[ -e {sign} ] || " for sign in signs) + f"exit 0; {command}"
    return {"matcher": "*", "hooks": [{"type": "command", "command": command}]}


def is_gate_hook(value: object) -> bool:
    """Whether this is our hook, from any release, or a group that holds it."""
    return pinned.GATE in str(value)
