"""The types of the RPC's params and results. A test holds them to the daemon's own."""

import os
from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

StrPath = str | os.PathLike[str]
Framework = Literal[
    "copilot-vscode", "copilot-cli", "claude", "goose", "codex", "gemini", "opencode", "cursor",
    "cai",
]  # fmt: skip
Scope = Literal["read", "search", "edit", "execute", "web", "agent", "todo"]
Severity = Literal["error", "warning", "notice"]
ProposalKind = Literal["change-proposal", "delete-proposal"]


class InitParams(TypedDict, total=False):
    targets: Sequence[Framework]
    write_policy: bool


class ResolveParams(TypedDict):
    framework: Framework
    description: NotRequired[StrPath]


class TransferParams(ResolveParams, total=False):
    output: StrPath
    overwrite: bool
    dry_run: bool


class ImportParams(TransferParams, total=False):
    interop_from: StrPath
    cai: dict[str, Any]
    interop_source_framework: Framework
    preserve_existing: bool


class ConvertParams(TransferParams):
    convert_from: StrPath
    interop_source_framework: NotRequired[Framework]


class BridgeParams(TransferParams):
    bridge_from: StrPath
    bridge_source_framework: NotRequired[Framework]
    bridge_check: NotRequired[bool]


class SyncParams(TypedDict, total=False):
    description: StrPath
    check: bool
    dry_run: bool
    overwrite: bool
    approve: str
    terse: bool


class PreflightParams(TypedDict, total=False):
    dir: StrPath


class AuditParams(PreflightParams, total=False):
    framework: Framework
    check_wiring: bool


class UndoParams(TypedDict, total=False):
    dry_run: bool


class EjectParams(UndoParams, total=False):
    framework: Framework


class PreviewParams(TypedDict):
    path: StrPath
    text: str
    frameworks: NotRequired[Sequence[Framework]]


class Edit(TypedDict):
    """A quick fix: on the finding's line, `old` becomes `new`."""

    title: str
    old: str
    new: str


class Finding(TypedDict):
    """`line` counts from 1; `subject` is the text at fault there."""

    code: str
    severity: Severity
    path: str
    line: int | None
    message: str
    fix: str
    subject: str | None
    edit: Edit | None


class Resolution(TypedDict):
    enabled: bool
    fields: dict[str, Any]
    reason: str


class PlacedAgent(TypedDict):
    slug: str
    source: str
    path: str


class TeamResult(TypedDict):
    """One target's changes, made or (in a dry run or check) wanted."""

    ok: bool
    agents: list[PlacedAgent]
    written: list[str]
    unchanged: list[str]
    removed: list[str]
    skipped: list[str]
    conflicts: list[str]
    backups: list[str]
    findings: list[Finding]
    diff: str | None


class Held(TypedDict):
    """Changes that wait for `sync(approve=digest)`."""

    digest: str
    changes: list[str]


class SyncResult(TypedDict):
    ok: bool
    teams: dict[Framework, TeamResult]
    held: Held | None


class InitResult(TypedDict):
    brief: str
    source: str
    framework: Framework
    targets: list[Framework]
    written: list[str]
    findings: list[Finding]


class AuditedAgent(TypedDict):
    slug: str
    framework: Framework
    path: str | None
    scopes: list[Scope]
    can_write: bool
    enforced: bool
    note: str
    granted: list[str]


class AuditResult(TypedDict):
    ok: bool
    agents: list[AuditedAgent]
    builtins: list[AuditedAgent]
    findings: list[Finding]


class PreflightResult(TypedDict):
    probed: list[str]


class ProjectStatus(TypedDict):
    project: str
    watched: bool
    state: Literal["ok", "unwatched", "paused", "held", "conflict", "failing"]
    paused: str | None
    held: Held | None
    conflicts: list[str]
    findings: list[Finding]
    targets: list[Framework]
    uncovered: list[Framework]
    sequence: int


class Status(TypedDict):
    instance: str
    projects: list[ProjectStatus]


class DaemonStatus(TypedDict):
    version: str
    instance: str
    pid: int
    socket: str
    log: str
    watching: list[str]


class Position(TypedDict):
    """Both count from 0; `character` counts code points."""

    line: int
    character: int


class Range(TypedDict):
    start: Position
    end: Position


class RangedFinding(Finding):
    range: Range


class Rendition(TypedDict):
    path: str
    text: str
    agent: AuditedAgent


class Completion(TypedDict):
    label: str
    detail: str


class PreviewResult(TypedDict):
    kind: Literal["agent", "brief", "generated", "other"]
    findings: list[RangedFinding]
    rendered: dict[Framework, Rendition]
    source: str | None
    completions: list[Completion]


class Event(TypedDict):
    instance: str
    project: str
    sequence: int
    kind: Literal["rendered", "findings", "held", "conflict", "staged", "progress"]
    data: dict[str, Any]


class StagedEntry(TypedDict):
    """`expires` is in RFC 3339 form."""

    sid: str
    agent: str
    path: str
    kind: ProposalKind
    bytes: int
    rationale: str
    expires: str


class StagedDiff(StagedEntry):
    """A `stale` change can only be rejected: its file has changed since."""

    stale: bool
    diff: str


class StagedList(TypedDict):
    staged: list[StagedEntry]


class Receipt(TypedDict):
    sid: NotRequired[str | None]
    agent: str
    path: str
    kind: ProposalKind
    base_sha256: str
    new_sha256: str
    bytes: int
    gates: list[str]
    staged: bool
    written: bool
    expires: NotRequired[str | None]


class Rejected(TypedDict):
    sid: str
    agent: str
    path: str


class Verdict(TypedDict):
    ok: bool
    rows: int
    findings: list[Finding]


class LaunchParams(TypedDict):
    host: Literal["claude", "codex"]
    program: StrPath
    args: NotRequired[Sequence[str]]
    environment: NotRequired[dict[str, str]]


class Launch(TypedDict):
    """`env` holds additions to the caller's environment."""

    argv: list[str]
    cwd: str
    env: dict[str, str]
    findings: list[Finding]
