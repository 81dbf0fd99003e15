"""What the rest of the product needs to know about a host."""

from collections.abc import Callable, Mapping

from agentteamsd.model.agent import Agent, Framework, McpServer, Scope
from agentteamsd.model.finding import Finding
from agentteamsd.model.power import Power
from agentteamsd.model.value import Value


class Reading(Value, frozen=True):
    """One file's agents: none with an error if it is broken, or with a notice if it is no agent.

    Only a CAI document holds several agents, or the team's instructions.
    """

    agents: tuple[Agent, ...]
    findings: tuple[Finding, ...] = ()
    instructions: str | None = None


class Rendering(Value, frozen=True):
    """An agent's text, and what it lost on the way. The findings point into its source."""

    text: str
    findings: tuple[Finding, ...] = ()


class Context(Value, frozen=True):
    """What a renderer may know beyond the agent."""

    # Slugs of the team that the agent's handoffs or `delegates` name. For the orchestrator: all.
    teammates: tuple[str, ...] = ()
    reader: McpServer | None = None  # read and search tools, for a host that has none
    legacy_scoping: bool = False


class Host(Value, frozen=True, kw_only=True):
    """Paths are project-relative; text has no BOM and has LF line ends."""

    framework: Framework
    title: str
    folder: str
    former_folders: tuple[str, ...] = ()  # which the host still loads
    suffix: str  # of the files that we write
    instructions_file: str | None
    loads: Callable[[str], bool]  # does the host load this path, relative to its folder?
    read: Callable[[str, str], Reading]  # (path, text): what the author meant, and never more
    render: Callable[[Agent, Context], Rendering]
    power: Callable[[str, str], Power | None]  # (path, text): what the host does; None: no agent
    inert_keys: frozenset[str] = frozenset()  # `native` keys that a restricted agent may keep
    tool_names: Mapping[str, Scope] = {}  # for completion
    builtins: Mapping[str, frozenset[Scope]] = {}  # the host's own subagents
    # For a format that keeps a team in one file: (rendered agents, instructions, source) -> text.
    bundle: Callable[[list[str], str | None, Framework], str] | None = None
