"""The keys of brief.json that we act on."""

from enum import StrEnum
from typing import Annotated, Any, Final, Literal

from msgspec import Meta

from agentteamsd.model.agent import Framework
from agentteamsd.model.value import Value

SWITCH: Final = "orchestrator-only"
DEFAULT_PYTHON = "/usr/bin/python3"

Argv = Annotated[tuple[str, ...], Meta(min_length=1)]


class RunnerTool(StrEnum):
    """In canonical order."""

    WRITE_FILE = "write_file"
    DELETE_FILE = "delete_file"
    RUN_COMMAND = "run_command"
    REQUEST_STATUS = "request_status"
    READ_FILE_HASHED = "read_file_hashed"


class Strict(Value, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Grant(Strict, frozen=True):
    """The runner tools that one agent holds."""

    tools: Annotated[tuple[RunnerTool, ...], Meta(min_length=1)]
    approval: Literal["staged", "direct"] = "staged"


class CommandRule(Strict, frozen=True):
    """A command that an agent may ask for: a fixed prefix, then one pattern an argument."""

    prefix: Argv
    args: tuple[str, ...] = ()
    variadic: bool = False
    cwd: str = "."
    writes: tuple[str, ...] = ()
    stdin_gates: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    timeout: Annotated[int, Meta(ge=1, le=7200)] = 600


class AgentPolicy(Strict, frozen=True):
    """Where the runner writes, and what it runs, for one agent."""

    write_scopes: tuple[str, ...] = ()
    commands: tuple[CommandRule, ...] = ()


class Gate(Strict, frozen=True):
    """A check that proposed content must pass."""

    argv: Argv
    glob: str | None = None
    exec: tuple[str, ...] = ()


class Confinement(Strict, frozen=True):
    """The programs that an agent's commands may start, and the folders they may write."""

    exec: Argv
    write: tuple[str, ...] = ()


class SyncSpec(Strict, frozen=True):
    """Which team is rendered for which hosts."""

    source: Annotated[str, Meta(description="The folder of agents that you edit.")]
    targets: Annotated[tuple[Framework, ...], Meta(description="The hosts to render it for.")]
    framework: Annotated[
        Framework | None, Meta(description="The source's format, where detection cannot tell.")
    ] = None
    instructions: Annotated[
        bool, Meta(description="Whether the team's instructions file is carried over too.")
    ] = True
    overrides: Annotated[
        dict[Framework, dict[str, dict[str, Any]]],
        Meta(description='Header keys to set, by host and then by slug or "*".'),
    ] = {}
    python: Annotated[str, Meta(description="The interpreter named in hosts' files.")] = (
        DEFAULT_PYTHON
    )


class Brief(Value, frozen=True, omit_defaults=True):
    """A project's settings. Keys that are not listed here are ignored."""

    sync: SyncSpec | None = None
    write_policy: Annotated[
        Literal["default", "orchestrator-only"],
        Meta(description='"orchestrator-only" makes the orchestrator the only writer.'),
    ] = "default"
    write_policy_frameworks: Annotated[
        tuple[Literal["claude", "goose", "codex"], ...] | None,
        Meta(description="The hosts that the write policy covers; all of them by default."),
    ] = None
    privilege_profile: Annotated[
        Literal["cooperative", "confined", "exclusive"] | None,
        Meta(description='"confined" and "exclusive" turn on the host\'s sandbox.'),
    ] = None
    goose_tool_scoping: Annotated[
        Literal["grant", "legacy"],
        Meta(description='"legacy" gives any Goose agent that reads a shell as well.'),
    ] = "grant"
    workspace_write_roots: Annotated[
        tuple[str, ...], Meta(description="Folders that sandboxed commands may write.")
    ] = (".",)
    coordination_write_roots: Annotated[
        tuple[str, ...], Meta(description="More folders that sandboxed commands may write.")
    ] = ()
    protected_read_paths: Annotated[
        tuple[str, ...], Meta(description='Paths that "exclusive" hides from agents.')
    ] = ()
    protected_paths: Annotated[
        tuple[str, ...], Meta(description="Globs that the runner never writes.")
    ] = ()
    mcp_grants: Annotated[
        dict[str, Grant], Meta(description="Runner tools for restricted agents, by slug.")
    ] = {}
    agent_policies: Annotated[
        dict[str, AgentPolicy], Meta(description="Write scopes and commands, by slug.")
    ] = {}
    proposal_gates: Annotated[
        dict[str, Gate], Meta(description="Checks on proposed content, by name.")
    ] = {}
    confined_programs: Annotated[
        dict[str, Confinement], Meta(description="The sandbox for commands, by slug.")
    ] = {}

    @property
    def switch_on(self) -> bool:
        return self.write_policy == SWITCH

    @property
    def sandboxed(self) -> bool:
        return self.privilege_profile in ("confined", "exclusive")

    @property
    def needs_runner(self) -> bool:
        return bool(self.mcp_grants or self.agent_policies)

    @property
    def targets(self) -> tuple[Framework, ...]:
        return self.sync.targets if self.sync else ()

    @property
    def python(self) -> str:
        return self.sync.python if self.sync else DEFAULT_PYTHON

    def covers(self, framework: Framework) -> bool:
        listed = self.write_policy_frameworks
        return self.switch_on and (listed is None or framework.value in listed)
