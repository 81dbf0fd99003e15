"""One project: its caches, its stored state, and the only way to change its files."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from agentteamsd.disk import commit as commits
from agentteamsd.disk.history import Approvals, History
from agentteamsd.disk.pacing import give_way
from agentteamsd.disk.preflight import DENIED, probe, write_denied
from agentteamsd.disk.snapshot import Cache, Snapshot
from agentteamsd.disk.state import ProjectState, project_lock
from agentteamsd.model.brief import Brief
from agentteamsd.model.files import Change, identity
from agentteamsd.model.finding import Finding, Reason, Refusal, Severity, error
from agentteamsd.model.paths import within
from agentteamsd.model.results import EventKind, ProjectStatus, TeamResult
from agentteamsd.model.value import Value
from agentteamsd.planning.approval import Approval
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.plan import Plan
from agentteamsd.policy.wiring import Machine
from agentteamsd.runner.sweep import sweep
from agentteamsd.service.events import Events
from agentteamsd.service.queue import WriterQueue

T = TypeVar("T")


class Observation(Value, frozen=True):
    """How a project stood, and all that this rested on."""

    snapshot: Snapshot
    approval: Approval | None
    status: ProjectStatus
    git_stamp: object


class Project:
    def __init__(self, root: str, home: Path, events: Events) -> None:
        self.path = root
        self.root = Path(root)
        self.home = home
        self.machine = Machine(root, str(home))
        self.stored = ProjectState(home, root)
        self.state = self.stored.folder
        self.history = History(self.state)
        self.queue = WriterQueue(root)
        self.memo = Memo(give_way)
        self.cache = Cache()
        self.watched = False
        self.observed: Observation | None = None  # by the watcher's latest pass
        self.obstacles: tuple[Finding, ...] = ()  # why the watcher cannot make a pass at all
        self.written: dict[str, str | None] = {}  # since that pass, each with its identity
        self.wake: Callable[[], None] = lambda: None  # asks the watcher, if any, to look again
        self._events = events

    def snapshot(self) -> Snapshot:
        return Snapshot(self.path, self.cache)

    def relative(self, given: str, *, follow: bool = True) -> str:
        """A request's path from the root. `follow` takes a link out of the project at its word."""
        if not given.isprintable():
            message = "This path holds control characters."
            raise Refusal(Reason.BAD_INPUT, error("bad-path", repr(given), message, "Rename it."))
        absolute = os.path.join(self.path, given)
        written = os.path.relpath(absolute, self.path)
        real = os.path.relpath(os.path.realpath(absolute), self.path)
        return real if within(written, "..") or (follow and within(real, "..")) else written

    def publish(self, kind: EventKind, data: dict[str, Any]) -> None:
        self._events.publish(self.path, kind, data)

    async def exclusively(self, job: Callable[[], T]) -> T:
        """Runs `job` as the project's only writer, in this process or any other."""

        def locked() -> T:
            try:
                with project_lock(self.path):
                    commits.recover(self.state)
                    return job()
            except OSError as problem:
                raise storage_refusal(problem, self.path) from problem

        return await self.queue.run(locked)

    def carry_out(
        self, plans: Sequence[Plan], approval: Approval | None, *, dry_run: bool
    ) -> list[TeamResult]:
        """Preflight, then one commit for all the plans. `approval` is what holds afterwards."""
        for plan in plans:
            if denial := probe(self.path, plan.folder):
                if not dry_run:
                    raise Refusal(Reason.WRITE_DENIED, denial)
                plan.findings.append(replace(denial, severity=Severity.WARNING))
        if dry_run:
            return [plan.result(diff=True) for plan in plans]

        if originals := {path: file for plan in plans for path, file in plan.originals.items()}:
            self.stored.store_originals(self.stored.originals() | originals)
        # Two targets may share AGENTS.md, and then they want the same change.
        changes = {change.path: change for plan in plans for change in plan.changes}
        stubs = [stub for plan in plans for stub in plan.stubs]
        name = self._commit_with(list(changes.values()), stubs, approval)
        return [plan.result(backups=self._backups(name, plan)) for plan in plans]

    def _backups(self, commit: str, plan: Plan) -> list[str]:
        return [self.history.backup_path(commit, each.path) for each in plan.changes if each.before]

    def _commit_with(
        self, changes: Sequence[Change], stubs: Sequence[Change], approval: Approval | None
    ) -> str:
        before = self.stored.approval()
        if approval == before:
            return self._commit(changes, stubs)
        sweep(self)  # under the outgoing policy, or granting again would revive what it revoked
        # Stored first, so that no crash leaves files under the switch without an approval.
        self.stored.store_approval(approval)
        try:
            return self._commit(changes, stubs, (before, approval))
        except (OSError, Refusal):
            if not (before and before.brief.switch_on and approval and approval.brief.switch_on):
                self.stored.store_approval(before)
            raise

    def _commit(
        self,
        changes: Sequence[Change],
        stubs: Sequence[Change] = (),
        approvals: Approvals | None = None,
    ) -> str:
        if not (changes or stubs):
            return ""
        if self.watched:
            self.written |= {change.path: identity(change.after) for change in (*changes, *stubs)}
        return commits.commit(self.path, self.state, changes, stubs, approvals)

    # The runner's `Workspace`.

    def approved(self) -> tuple[Brief, str] | None:
        approval = self.stored.approval()
        if approval and approval.brief.switch_on:
            return approval.brief, approval.brief_path
        return None

    async def write(self, job: Callable[[Callable[[Sequence[Change]], object]], T]) -> T:
        return await self.exclusively(lambda: job(self._commit))

    def announce_staged(self, sid: str, agent: str, path: str, status: str) -> None:
        self.publish("staged", {"sid": sid, "agent": agent, "path": path, "status": status})


def storage_refusal(problem: OSError, root: str) -> Refusal:
    path = str(problem.filename or root)
    if problem.errno in DENIED:
        return Refusal(Reason.WRITE_DENIED, write_denied(path, problem))
    message = f"The file system reports: {problem.strerror}."
    fix = "Put that right, then try again."
    return Refusal(Reason.STORAGE, error("storage", path, message, fix))
