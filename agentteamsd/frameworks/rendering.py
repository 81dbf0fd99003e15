"""What every renderer shares: the agent's text, and an account of what the target cannot hold."""

from collections.abc import Collection, Iterable
from typing import Any

from msgspec.structs import replace

from agentteamsd.frameworks.host import Context, Rendering
from agentteamsd.frameworks.names import slug_of
from agentteamsd.model.agent import Ability, Agent, Handoff, McpServer, McpTool
from agentteamsd.model.finding import Finding, Severity

# Keys that guard or extend an agent, so that losing one is more than cosmetic.
_WEIGHTY_KEYS = frozenset(
    {"hooks", "skills", "memory", "permissionMode", "isolation", "parameters", "sub_recipes"}
    | {"tools", "disallowedTools", "permission", "permissions", "readonly", "sandbox_mode"}
    | {"mcpServers", "mcp-servers", "mcp_servers", "extensions", "prompt", "approval_policy"}
)
_OVERRIDE = "Set what the target needs in `sync.overrides`."


class Target:
    """One agent on its way to one host. `own` says that the host speaks the source's format."""

    def __init__(self, agent: Agent, context: Context, host: str, *, own: bool) -> None:
        self.agent = agent
        self.context = context
        self.host = host
        self.own = own
        self.findings: list[Finding] = []

    def report(
        self,
        code: str,
        key: str,
        message: str,
        fix: str = _OVERRIDE,
        subject: str | None = None,
        severity: Severity = Severity.WARNING,
        below: int = 0,
    ) -> None:
        """The finding is placed on the source's line for `key`, or so many lines `below` it."""
        line = self.agent.lines[key] + below if key in self.agent.lines else None
        self.findings.append(Finding(code, severity, self.agent.path, line, message, fix, subject))

    def done(self, text: str) -> Rendering:
        return Rendering(text, tuple(self.findings))

    def name(self) -> str:
        self.drop_display_name()
        return self.agent.slug

    def drop_display_name(self) -> None:
        if self.agent.title and slug_of(self.agent.title) != self.agent.slug:
            message = f"The display name is left out: {self.host} knows the agent by its slug."
            fix = "Nothing to do, unless a body calls the agent by that name."
            self.report("name-dropped", "name", message, fix, self.agent.title, Severity.NOTICE)

    def description(self) -> str:
        """Never blank, because the hosts skip such an agent. The reader has said so."""
        return self.agent.description.strip() or self.agent.title.strip() or self.agent.slug

    def native(self) -> dict[str, Any]:
        if self.own:
            return dict(self.agent.native)
        for key in self.agent.native:
            if key in self.agent.modelled or key in self.agent.overrides:
                continue
            if key == "model":
                code, message = "model-dropped", f"The model is left out: {self.host} has its own."
            else:
                code, message = "key-dropped", f"`{key}` does not carry over to {self.host}."
            severity = Severity.WARNING if key in _WEIGHTY_KEYS else Severity.NOTICE
            self.report(code, key, message, subject=key, severity=severity)
        return {}

    def accepted(self, known: Collection[str]) -> dict[str, Any]:
        """`native`, for a host that skips a whole agent over one key that it does not know."""
        native = self.native()
        for key in (*native, *self.agent.overrides):
            if key in known:
                continue
            if self.agent.overrides.get(key) is not None:
                message = f"{self.host} may skip the agent over the override `{key}`."
                self.report("unknown-key", key, message, "Check it against the host's docs.", key)
            elif key in native:
                del native[key]
                message = f"`{key}` is left out: {self.host} would skip the agent over it."
                self.report("key-dropped", key, message, subject=key)
        return native

    def overridden(self, fields: dict[str, Any]) -> dict[str, Any]:
        if not (forced := self.agent.overrides):
            return fields
        merged = {**fields, **forced}
        return {key: value for key, value in merged.items() if forced.get(key, True) is not None}

    def spelled(self) -> list[str] | None:
        """The source's own tool list, if this host can take it. If not, report what is lost."""
        tools = self.agent.tools
        if tools and self.own and tools.spelled is not None:
            return list(tools.spelled)
        self.drop_unmapped()
        return None

    def drop_unmapped(self) -> None:
        """Reports what only the source's own host can be given."""
        if (tools := self.agent.tools) and not self.own:
            self.drop_tools(tools.unmapped)
            message = f"The rule to ask first is left out: the settings of {self.host} decide."
            for name in tools.prompted:
                self.report("prompt-dropped", "tools", message, subject=name)

    def drop_tools(self, names: Iterable[str]) -> None:
        message = f"A tool is left out: {self.host} has none that does the same and no more."
        for name in names:
            self.report("tool-dropped", "tools", message, "Check that it can do without.", name)

    def drop_abilities(self, offered: Collection[Ability]) -> None:
        held = self.agent.tools.abilities if self.agent.tools else frozenset()
        lost = held.difference(offered)
        if Ability.EDIT in held:  # a notebook is a file too
            lost -= {Ability.EDIT_NOTEBOOK}
        self.drop_tools(sorted(ability.value for ability in lost))

    def drop_mcp_tools(self, tools: Iterable[McpTool]) -> None:
        self.drop_tools(f"{tool.server}/{tool.name or '*'}" for tool in tools)

    def drop_outside_mcp_tools(self) -> None:
        """For a host that can name a tool only inside the definition of its server."""
        inline = {server.name for server in self.agent.servers}
        self.drop_mcp_tools(tool for tool in self.mcp_tools() if tool.server not in inline)

    def drop_servers(self) -> None:
        for server in () if self.own else self.agent.servers:
            self.drop_server(server, f"{self.host} sets servers up outside its agent files")

    def drop_server(self, server: McpServer, why: str) -> None:
        message = f"An MCP server is left out: {why}."
        self.report("server-dropped", self._servers_key(), message, subject=server.name)

    def _servers_key(self) -> str:
        return next((key for key in self.agent.lines if key.startswith(("mcp", "extensions"))), "")

    def unenforced(self, key: str, message: str) -> None:
        fix = "Do not rely on this limit in that host."
        self.report("not-enforced", key, message, fix, severity=Severity.NOTICE)

    def mcp_tools(self) -> list[McpTool]:
        """The MCP tools that both the agent's list and the server's own list allow."""
        if not (self.agent.tools and self.agent.tools.mcp):
            return []
        limits = {server.name: server.tools for server in self.agent.servers}
        allowed = []
        for tool in self.agent.tools.mcp:
            limit = limits.get(tool.server)
            if limit is None:
                allowed.append(tool)
            else:
                names = limit if tool.name is None else [tool.name] * (tool.name in limit)
                allowed += [McpTool(tool.server, name) for name in names]
        return list(dict.fromkeys(allowed))

    def servers(self, *, sse: bool = True) -> list[McpServer]:
        """The source's servers for another host, each with just the tools that the agent had."""
        if self.own or not self.agent.servers:
            return []
        granted: dict[str, list[str | None]] = {}
        for tool in self.mcp_tools():
            granted.setdefault(tool.server, []).append(tool.name)
        servers = []
        for server in self.agent.servers:
            names = granted.get(server.name, [])
            if self.agent.tools is not None and None not in names:
                server = replace(server, tools=tuple(filter(None, names)))
            if not (server.command or server.url):
                self.drop_server(server, "the file does not say how to reach it")
            elif server.transport == "sse" and not (sse or server.command):
                self.drop_server(server, f"{self.host} does not connect over SSE")
            elif server.tools == ():
                self.drop_server(server, "the agent is allowed none of its tools by name")
            else:
                servers.append(server)
                self._check_settings(server)
        return servers

    def _check_settings(self, server: McpServer) -> None:
        for key in server.unmapped:
            message = f"An MCP server's `{key}` does not carry over to {self.host}."
            self.report("key-dropped", self._servers_key(), message, subject=server.name)
        settings = (*server.args, *server.env.values(), *server.headers.values(), server.url or "")
        if any("$" in text or "COPILOT_MCP_" in text for text in settings):
            message = f"An MCP server uses variables that {self.host} may not fill in."
            self.report("server-variables", self._servers_key(), message, subject=server.name)

    def delegates(self) -> list[str] | None:
        if self.agent.delegates is None:
            return None
        return self._teammates(self.agent.delegates, "agents")

    def handoffs(self, builtins: Collection[str] = ()) -> list[Handoff]:
        named = dict.fromkeys(it.agent for it in self.agent.handoffs if it.agent not in builtins)
        present = {*self._teammates(named, "handoffs"), *builtins}
        return [handoff for handoff in self.agent.handoffs if handoff.agent in present]

    def _teammates(self, slugs: Collection[str], key: str) -> list[str]:
        team = set(self.context.teammates) if slugs else set()
        message = "A handoff or delegate is left out: it names no agent of this team."
        fix = "Add that agent, or correct the name."
        line_key = key if key in self.agent.lines else "tools"
        for slug in slugs:
            if slug not in team and slug != self.agent.slug:
                self.report("dangling-agent", line_key, message, fix, slug)
        return [slug for slug in slugs if slug in team]

    def text(self, *, passage: bool = True) -> str:
        """The body, then the handoffs as a passage, then the closing section."""
        body, closing = self.agent.body, self.agent.closing
        handoffs = self._passage() if passage and self.agent.handoffs else ""
        if handoffs in body:
            handoffs = ""
        text = "\n\n".join(filter(None, (body.strip("\n"), handoffs, closing.strip("\n"))))
        return text and text + "\n"

    def _passage(self) -> str:
        handoffs = self.handoffs()
        for key in dict.fromkeys(key for handoff in handoffs for key in handoff.native):
            message = f"A handoff's `{key}` does not carry over to {self.host}."
            self.report("key-dropped", "handoffs", message, subject=key, severity=Severity.NOTICE)
        return _in_words(handoffs) if handoffs else ""


def _in_words(handoffs: list[Handoff]) -> str:
    lines = ["## Handoffs\n\nWhen your part is done, recommend the next step that fits:\n"]
    for handoff in handoffs:
        label = f" ({handoff.label})" if handoff.label else ""
        prompt = f": {handoff.prompt}" if handoff.prompt else ""
        # On one line, a prompt cannot start a heading of its own.
        lines.append(" ".join(f"- Hand off to `{handoff.agent}`{label}{prompt}".split()))
    return "\n".join(lines)
