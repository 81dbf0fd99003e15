"""What the switch does to one agent."""

from msgspec.structs import replace

from agentteamsd.frameworks.host import Host
from agentteamsd.frameworks.powers import SAFE_PERMISSION_MODES
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.frameworks.vocabulary import EVERYTHING, READ_ONLY
from agentteamsd.model.agent import ORCHESTRATOR, Ability, Agent, Scope, Tools, scopes_of
from agentteamsd.model.brief import Brief
from agentteamsd.model.finding import Finding, notice, warning
from agentteamsd.policy.grants import server_for
from agentteamsd.policy.sections import with_section

_HARMLESS = READ_ONLY | {Ability.TODO}


def under_switch(
    agent: Agent, brief: Brief, target: Host, teammates: tuple[str, ...]
) -> tuple[Agent, list[Finding]]:
    if agent.is_named(ORCHESTRATOR):
        agent, findings = _as_writer(agent, teammates)
    else:
        agent, findings = _narrowed(agent)
    server = server_for(agent.name, brief)
    agent = replace(agent, attached=(server,) if server else ())
    return with_section(agent, brief, target.framework), findings


def _as_writer(agent: Agent, teammates: tuple[str, ...]) -> tuple[Agent, list[Finding]]:
    if agent.tools is None:
        return agent, []
    held = scopes_of(agent.tools.abilities)
    findings = []
    if lacking := [scope for scope in (Scope.EDIT, Scope.AGENT) if scope not in held]:
        message = f"The orchestrator is the only writer, but it has no {' or '.join(lacking)} tool."
        fix = "Add the tools to its list; the policy never adds them."
        line = agent.lines.get("tools")
        findings.append(warning("orchestrator-limited", agent.path, message, fix, line))
    if Scope.AGENT in held and agent.delegates is None:
        # Naming the team shuts out the host's built-in writers even where hooks are turned off.
        agent = replace(agent, delegates=teammates)
    return agent, findings


def _narrowed(agent: Agent) -> tuple[Agent, list[Finding]]:
    declared = EVERYTHING if agent.tools is None else agent.tools.abilities
    kept = READ_ONLY if agent.tools is None else (declared & _HARMLESS) | {Ability.READ}
    lost = [scope.value for scope in Scope if scope in scopes_of(declared - kept)]
    if agent.tools and agent.tools.mcp:
        lost.append("MCP")
    findings = []
    if lost:
        message = f"The write policy takes away these tools: {', '.join(lost)}."
        fix = 'Nothing to do. To let it propose edits through the runner, add it to "mcp_grants".'
        findings.append(notice("narrowed", agent.path, message, fix, agent.lines.get("tools")))

    inert = HOSTS[agent.framework].inert_keys
    native = {
        key: value
        for key, value in agent.native.items()
        if key in inert or (key == "permissionMode" and value in SAFE_PERMISSION_MODES)
    }
    for key in agent.native:
        if key not in native:
            message = f'The write policy withholds the key "{key}" from a restricted agent.'
            fix = "Nothing to do; only the orchestrator keeps such keys."
            findings.append(notice("withheld-key", agent.path, message, fix, agent.lines.get(key)))
    return replace(agent, tools=Tools(kept), servers=(), delegates=None, native=native), findings
