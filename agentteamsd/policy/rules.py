"""AR_WRITE_POLICY: what an agent file may hold under the switch, judged as its host reads it."""

from agentteamsd.frameworks.host import Context, Host
from agentteamsd.model.agent import ORCHESTRATOR, Agent, Framework, McpServer, Tools
from agentteamsd.model.brief import SWITCH, Brief
from agentteamsd.model.finding import Finding, Severity, error
from agentteamsd.model.power import Power, Route
from agentteamsd.policy.grants import RESERVED, server_for

CODE = "AR_WRITE_POLICY"


def is_writer(name: str, framework: Framework) -> bool:
    entry = framework is Framework.GOOSE and name.lower() == "bridge-orchestrator"
    return entry or name.lower() == ORCHESTRATOR


def own_server(power: Power, host: Host, brief: Brief) -> McpServer | None:
    """Our server, if the file declares it exactly as the brief would have it rendered."""
    server = server_for(power.name, brief)
    if server is None or (key := f"server {server.name}") not in power.launches:
        return None
    model = Agent(
        slug="model",
        name="model",
        description="model",
        body="",
        framework=Framework.CAI,
        path="",
        tools=Tools(),
        attached=(server,),
    )
    canonical = host.power(f"model{host.suffix}", host.render(model, Context()).text)
    return server if canonical and canonical.launches.get(key) == power.launches[key] else None


def direct_routes(power: Power, host: Host, brief: Brief) -> list[Route]:
    """The routes to a write that do not pass through the runner's checks."""
    server = own_server(power, host, brief) if power.launches else None
    return [route for route in power.routes if not (server and route.server == server.name)]


def violations(path: str, power: Power, host: Host, brief: Brief) -> list[Finding]:
    if is_writer(power.name, host.framework):
        server = own_server(power, host, brief)
        return [
            error(CODE, path, f'The server name "{name}" is reserved.', "Remove or rename it.")
            for name in RESERVED
            if f"server {name}" in power.launches and not (server and server.name == name)
        ]
    routes = direct_routes(power, host, brief)
    if host.framework is Framework.CODEX:
        # No Codex file can limit its agent. The launcher does, and reads only the instructions.
        routes = [route for route in routes if route.server or route.subject == "sandbox_mode"]
    fix = "Leave it only read and search tools, or move it into the source folder to be narrowed."
    return [
        Finding(
            CODE,
            Severity.ERROR,
            path,
            route.line,
            f'Under "{SWITCH}" this agent must not write, but {route.cause}.',
            fix,
            route.subject,
        )
        for route in routes
    ]
