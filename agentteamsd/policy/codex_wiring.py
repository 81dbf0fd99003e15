"""Codex's settings: a backstop for a session that starts without the launcher."""

from agentteamsd.policy.wiring import setting

CONFIG = ".codex/config.toml"
# Either key, left alone, lets Codex spawn agents that write.
CODEX_ENTRIES = (setting("agents.enabled", False), setting("features.multi_agent_v2", False))
