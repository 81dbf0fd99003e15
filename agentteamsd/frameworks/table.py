"""Every host that we read and render."""

from collections.abc import Mapping

from agentteamsd.frameworks import cai, claude, codex, copilot, cursor, gemini, goose, opencode
from agentteamsd.frameworks.host import Host
from agentteamsd.model.agent import Framework

HOSTS: Mapping[Framework, Host] = {
    host.framework: host
    for host in (
        copilot.VSCODE,
        copilot.CLI,
        claude.HOST,
        goose.HOST,
        codex.HOST,
        gemini.HOST,
        opencode.HOST,
        cursor.HOST,
        cai.HOST,
    )
}
