"""An agent, apart from any host's syntax."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from agentteamsd.model.value import Value

ORCHESTRATOR = "orchestrator"


class Framework(StrEnum):
    COPILOT_VSCODE = "copilot-vscode"
    COPILOT_CLI = "copilot-cli"
    CLAUDE = "claude"
    GOOSE = "goose"
    CODEX = "codex"
    GEMINI = "gemini"
    OPENCODE = "opencode"
    CURSOR = "cursor"
    CAI = "cai"


class Scope(StrEnum):
    READ = "read"
    SEARCH = "search"
    EDIT = "edit"
    EXECUTE = "execute"
    WEB = "web"
    AGENT = "agent"
    TODO = "todo"


class Ability(StrEnum):
    """A tool that several hosts have. Finer than a scope, so that Edit never gains Write."""

    READ = "read"
    GREP = "grep"
    GLOB = "glob"
    CREATE = "create"
    EDIT = "edit"
    EDIT_NOTEBOOK = "edit-notebook"
    SHELL = "shell"
    FETCH = "fetch"
    WEB_SEARCH = "web-search"
    DELEGATE = "agent"
    TODO = "todo"


ABILITIES: Mapping[Scope, frozenset[Ability]] = {
    Scope.READ: frozenset({Ability.READ}),
    Scope.SEARCH: frozenset({Ability.GREP, Ability.GLOB}),
    Scope.EDIT: frozenset({Ability.CREATE, Ability.EDIT, Ability.EDIT_NOTEBOOK}),
    Scope.EXECUTE: frozenset({Ability.SHELL}),
    Scope.WEB: frozenset({Ability.FETCH, Ability.WEB_SEARCH}),
    Scope.AGENT: frozenset({Ability.DELEGATE}),
    Scope.TODO: frozenset({Ability.TODO}),
}


def scopes_of(abilities: frozenset[Ability]) -> frozenset[Scope]:
    return frozenset(scope for scope, members in ABILITIES.items() if members & abilities)


class McpTool(Value, frozen=True):
    server: str
    name: str | None  # None: every tool of the server


class Tools(Value, frozen=True):
    """An allowlist. An agent that may use everything has no `Tools` at all."""

    abilities: frozenset[Ability] = frozenset()
    mcp: tuple[McpTool, ...] = ()
    # The source's own spelling, for rendering to its own framework. Policy drops it.
    spelled: tuple[str, ...] | None = None
    unmapped: tuple[str, ...] = ()  # what no other host can be given: unknown or limited tools
    prompted: tuple[str, ...] = ()  # tools that its own host runs only after asking the user


class McpServer(Value, frozen=True):
    """A local server has a `command`; a remote one has a `url`."""

    name: str
    command: str | None = None
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    url: str | None = None
    transport: str | None = None
    headers: Mapping[str, str] = {}
    tools: tuple[str, ...] | None = None  # None: all that it offers
    unmapped: tuple[str, ...] = ()  # its settings that no other host can be given


class Handoff(Value, frozen=True):
    agent: str  # made file-safe like a slug, as are `Agent.delegates`
    label: str = ""
    prompt: str = ""
    send: bool = False
    native: Mapping[str, Any] = {}


class Agent(Value, frozen=True, kw_only=True):
    slug: str
    name: str  # the identity as its own host knows it, before it was made file-safe
    title: str = ""  # a display name, where the source has one
    description: str
    body: str
    framework: Framework
    path: str
    tools: Tools | None
    servers: tuple[McpServer, ...] = ()
    handoffs: tuple[Handoff, ...] = ()
    delegates: tuple[str, ...] | None = None  # whom it may call; None: anyone
    # The source's other keys, as written. They are rendered only for its own framework.
    native: Mapping[str, Any] = {}
    modelled: tuple[str, ...] = ()  # those of them whose meaning the fields above hold too
    lines: Mapping[str, int] = {}  # key -> its line in the source; "" is the body's first line
    # Set on the way to a target, never by a reader:
    attached: tuple[McpServer, ...] = ()  # our own servers; each one's `tools` are allowed too
    closing: str = ""  # the write-policy section, which follows the body and any handoffs
    overrides: Mapping[str, Any] = {}  # keys forced by the brief; None removes one

    def is_named(self, slug: str) -> bool:
        """Whether this is exactly `slug`: "orchestrator!" has the slug but not the rights."""
        return self.name.lower() == slug
