"""Our own MCP servers: who gets one, and its one canonical definition."""

from agentteamsd import pinned
from agentteamsd.frameworks.goose import READER
from agentteamsd.model.agent import ORCHESTRATOR, McpServer
from agentteamsd.model.brief import Brief, RunnerTool

RUNNER = "agentteams_runner"
# A name of its own: on a shared one, Claude hands a subagent's calls to the orchestrator's process.
ORCHESTRATOR_SERVER = "agentteams_orchestrator"
RESERVED = (RUNNER, ORCHESTRATOR_SERVER)


def server_for(name: str, brief: Brief) -> McpServer | None:
    """The server of the agent with exactly this name, apart from case, under the switch."""
    slug = name.lower()
    shim = (*pinned.arguments(pinned.SHIM), "--agent", slug)
    if slug == ORCHESTRATOR and brief.needs_runner:
        return McpServer(ORCHESTRATOR_SERVER, brief.python, shim)  # with all that it offers
    if grant := brief.mcp_grants.get(slug):
        tools = tuple(tool.value for tool in RunnerTool if tool in grant.tools)
        # Always "staged": the runner reads the real mode from the approved brief.
        arguments = (*shim, "--approval", "staged", "--tools", ",".join(tools))
        return McpServer(RUNNER, brief.python, arguments, tools=tools)
    return None


def delegating_server(brief: Brief, session: str) -> McpServer:
    """The orchestrator's server in a launched Codex, where every team needs it for `delegate`."""
    arguments = (*pinned.arguments(pinned.SHIM), "--agent", ORCHESTRATOR, "--codex", session)
    return McpServer(ORCHESTRATOR_SERVER, brief.python, arguments)


def reader_for(brief: Brief) -> McpServer:
    arguments = (*pinned.arguments(pinned.READER), "--root", ".")
    return McpServer(READER, brief.python, arguments)
