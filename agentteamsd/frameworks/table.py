"""Every host that we read and render."""

from collections.abc import Mapping

from agentteamsd.frameworks import claude, copilot
from agentteamsd.frameworks.host import Host
from agentteamsd.model.agent import Framework

HOSTS: Mapping[Framework, Host] = {
    host.framework: host for host in (copilot.VSCODE, copilot.CLI, claude.HOST)
}
