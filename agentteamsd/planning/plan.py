"""A plan: every file change that one request wants for one target."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from agentteamsd.frameworks.host import Host
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import Brief
from agentteamsd.model.files import Change, File
from agentteamsd.model.finding import Finding, errors_in
from agentteamsd.model.results import PlacedAgent, TeamResult
from agentteamsd.model.value import Value
from agentteamsd.planning.diff import unified
from agentteamsd.policy.wiring import Machine


class Target(Value, frozen=True, dict=True):
    host: Host
    folder: str
    brief: Brief
    brief_path: str | None  # None for an import that names no brief

    @property
    def framework(self) -> Framework:
        return self.host.framework

    @cached_property
    def switch(self) -> bool:
        return self.brief.covers(self.framework)

    @property
    def usual(self) -> bool:
        """Whether the host looks here, so that its settings are ours to wire."""
        return self.folder == self.host.folder


def usual_target(framework: Framework, brief: Brief, brief_path: str | None) -> Target:
    host = HOSTS[framework]
    return Target(host, host.folder, brief, brief_path)


class Mode(Value, frozen=True, kw_only=True):
    """How a request treats the files that it finds."""

    update: bool = False  # replace and remove our own output (sync), or skip it (import)
    overwrite: bool = False
    repair: bool = False  # put back our file when a hand edit fails the audit (the watcher)
    preserve_existing: bool = False
    machine: Machine | None = None  # None leaves machine-specific files alone


@dataclass
class Plan:
    folder: str
    agents: list[PlacedAgent] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    stubs: list[Change] = field(default_factory=list)  # only ever created, and never undone
    unchanged: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    originals: dict[str, File] = field(default_factory=dict)  # the user's, for `eject` to restore
    blocked: bool = False  # all or nothing, and it was nothing, bar urgent repairs

    def result(self, *, diff: bool = False, backups: Iterable[str] = ()) -> TeamResult:
        changes = self.changes + self.stubs
        return TeamResult(
            ok=not (self.conflicts or errors_in(self.findings)),
            agents=self.agents,
            written=[change.path for change in changes if change.after],
            unchanged=self.unchanged,
            removed=[change.path for change in changes if not change.after],
            skipped=self.skipped,
            conflicts=self.conflicts,
            backups=list(backups),
            findings=self.findings,
            diff=unified(changes) if diff else None,
        )
