"""Codex's settings: a backstop for a session that starts without the launcher."""

from collections.abc import Mapping
from typing import Any

from agentteamsd.model.finding import Finding, error, notice
from agentteamsd.policy.grants import RESERVED
from agentteamsd.policy.wiring import setting, value_at

CONFIG = ".codex/config.toml"
# Either key, left alone, lets Codex spawn agents that write.
CODEX_ENTRIES = (setting("agents.enabled", False), setting("features.multi_agent_v2", False))

PROFILE = "agentteams"
LAUNCHERS_TABLES = (("permissions", PROFILE), *(("mcp_servers", name) for name in RESERVED))
LAUNCHER_ONLY = "enforced through the launcher only"


def launcher_only(folder: str) -> Finding:
    fix = "Start Codex with `agentteams launch codex`."
    return notice("not-enforced", folder, f"The write policy is {LAUNCHER_ONLY}.", fix)


def intrusions(path: str, settings: Mapping[str, Any]) -> list[Finding]:
    """Codex merges tables key by key, so one of these names would add to the launcher's own."""
    return [
        error(
            "reserved-name",
            path,
            f"Codex would merge [{'.'.join(keys)}] into the launcher's table of that name.",
            "Remove or rename it.",
        )
        for keys in LAUNCHERS_TABLES
        if value_at(settings, keys) is not None
    ]
