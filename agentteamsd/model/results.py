"""What each RPC method returns. Where there is an `ok`, false means exit status 1."""

from typing import Any, Literal

from agentteamsd.model.agent import Framework, Scope
from agentteamsd.model.finding import Finding
from agentteamsd.model.value import Value


class Resolution(Value, frozen=True):
    enabled: bool
    fields: dict[str, Any]
    reason: str


class PlacedAgent(Value, frozen=True):
    slug: str
    source: str
    path: str


class TeamResult(Value, frozen=True, kw_only=True):
    """One target's changes, made or (in a dry run or check) wanted."""

    ok: bool
    agents: list[PlacedAgent] = []
    written: list[str] = []
    unchanged: list[str] = []
    removed: list[str] = []
    skipped: list[str] = []
    conflicts: list[str] = []
    backups: list[str] = []  # absolute: they are in the state folder
    findings: list[Finding] = []
    diff: str | None = None


class Held(Value, frozen=True):
    """Changes that wait for `sync --approve DIGEST`."""

    digest: str
    changes: list[str]


class SyncResult(Value, frozen=True):
    ok: bool
    teams: dict[Framework, TeamResult]
    held: Held | None


class InitResult(Value, frozen=True):
    brief: str
    source: str
    framework: Framework
    targets: list[Framework]
    written: list[str]
    findings: list[Finding]


class AuditedAgent(Value, frozen=True, kw_only=True):
    slug: str
    framework: Framework
    path: str | None  # None for a host's built-in agent
    scopes: list[Scope]
    can_write: bool
    enforced: bool
    note: str = ""  # why it can write, or the condition on `enforced`
    granted: list[str] = []  # runner tools


class AuditResult(Value, frozen=True):
    ok: bool
    agents: list[AuditedAgent]
    builtins: list[AuditedAgent]
    findings: list[Finding]


class PreflightResult(Value, frozen=True):
    """The folders that were probed. A denial is a refusal instead."""

    probed: list[str]


class ProjectStatus(Value, frozen=True, kw_only=True):
    project: str
    watched: bool
    state: Literal["ok", "unwatched", "paused", "held", "conflict", "failing"]
    paused: str | None = None  # why
    held: Held | None = None
    conflicts: list[str] = []
    findings: list[Finding] = []  # errors only
    targets: list[Framework] = []
    uncovered: list[Framework] = []  # targets that the switch leaves unrestricted
    sequence: int = 0  # of the project's latest event


class Status(Value, frozen=True):
    instance: str
    projects: list[ProjectStatus]


class DaemonStatus(Value, frozen=True):
    version: str
    instance: str
    pid: int
    socket: str
    log: str
    watching: list[str]


class Launch(Value, frozen=True):
    argv: list[str]
    cwd: str
    env: dict[str, str]  # added to the client's own
    findings: list[Finding]


class Position(Value, frozen=True):
    """Both count from 0; `character` counts code points."""

    line: int
    character: int


class Range(Value, frozen=True):
    start: Position
    end: Position


class RangedFinding(Finding, frozen=True, kw_only=True):
    range: Range


class Rendition(Value, frozen=True):
    """An agent as one target would get it."""

    path: str
    text: str
    agent: AuditedAgent


class Completion(Value, frozen=True):
    label: str
    detail: str


class PreviewResult(Value, frozen=True, kw_only=True):
    kind: Literal["agent", "brief", "generated", "other"]
    findings: list[RangedFinding] = []
    rendered: dict[Framework, Rendition] = {}
    source: str | None = None  # of a generated file
    completions: list[Completion] = []  # tool names for an agent, keys for a brief


EventKind = Literal["rendered", "findings", "held", "conflict", "staged", "progress"]


class Event(Value, frozen=True):
    """The params of an `event` notification. `sequence` counts up by one in each project."""

    instance: str
    project: str
    sequence: int
    kind: EventKind
    data: dict[str, Any]
