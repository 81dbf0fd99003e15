"""`sync`, and the pass that the watcher makes."""

import asyncio
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from agentteamsd.disk.git import git_state
from agentteamsd.disk.snapshot import Snapshot
from agentteamsd.disk.surroundings import missing_programs
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model import requests
from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import Brief
from agentteamsd.model.files import Change, identity
from agentteamsd.model.finding import Finding, Reason, Refusal, error, errors_in
from agentteamsd.model.paths import BRIEF
from agentteamsd.model.results import ProjectStatus, SyncResult, TeamResult
from agentteamsd.model.value import Value
from agentteamsd.planning.approval import Approval
from agentteamsd.planning.plan import Mode
from agentteamsd.planning.sync import SyncPlan, SyncPlanner
from agentteamsd.policy import claude_holes
from agentteamsd.policy.claude_wiring import SETTINGS
from agentteamsd.service.project import Observation, Project, storage_refusal
from agentteamsd.service.service import Service

_UNDONE = "`undo` took back the last render; it stays so until a source changes or you run `sync`"


async def sync(service: Service, params: requests.Sync) -> SyncResult:
    """Render the brief's targets."""
    project = service.project(params.project)
    brief_path = project.relative(params.description or BRIEF, follow=False)
    if params.check:
        return await asyncio.to_thread(_check, project, brief_path, params)

    def job() -> SyncResult:
        project.publish("progress", {"stage": "planning"})
        approval = project.stored.approval()
        mode = Mode(update=True, overwrite=params.overwrite, machine=project.machine)
        planner = SyncPlanner(project.snapshot(), project.memo, brief_path, mode, approval)
        planned = planner.plan(params.approve)
        if Framework.CLAUDE in planned.plans:
            planned.plans[Framework.CLAUDE].findings += sandbox_needs(planned.brief)
        if not params.dry_run:
            project.publish("progress", {"stage": "writing"})
        return _apply(project, planned, approval, dry_run=params.dry_run)

    try:
        return await project.exclusively(job)
    finally:
        project.wake()


def _check(project: Project, brief_path: str, params: requests.Sync) -> SyncResult:
    if params.approve:
        message, fix = "A check approves nothing.", "Drop --check or --approve."
        raise Refusal(Reason.BAD_INPUT, error("check-and-approve", brief_path, message, fix))
    planned = SyncPlanner(project.snapshot(), project.memo, brief_path, Mode(update=True)).check()
    teams = {}
    for framework, plan in planned.plans.items():
        if params.terse:
            plan.agents, plan.unchanged = [], []
            plan.findings = [each for each in plan.findings if each.severity != "notice"]
        team = plan.result()
        teams[framework] = replace(team, ok=team.ok and not (team.written or team.removed))
    return SyncResult(all(team.ok for team in teams.values()), teams, None)


def sandbox_needs(brief: Brief) -> list[Finding]:
    absent = missing_programs(brief.python) if brief.sandboxed else []
    return list(claude_holes.missing_programs(absent, SETTINGS))


def announce(project: Project, teams: dict[Framework, TeamResult]) -> None:
    changed = {
        framework: {"written": team.written, "removed": team.removed}
        for framework, team in teams.items()
        if team.written or team.removed
    }
    if changed:
        project.publish("rendered", {"teams": changed})


def _apply(
    project: Project, planned: SyncPlan, approval: Approval | None, *, dry_run: bool = False
) -> SyncResult:
    plans = list(planned.plans.values())
    if not dry_run:  # first, so that no failure is reported for a commit that was made
        project.stored.store_undone(set())
    results = project.carry_out(plans, planned.approval or approval, dry_run=dry_run)
    teams = dict(zip(planned.plans, results, strict=True))
    if not dry_run:
        announce(project, teams)
    return SyncResult(not planned.held and all(team.ok for team in results), teams, planned.held)


class Pass(Value, frozen=True):
    """Why a pass of the watcher should be repeated, if it should."""

    git_is_busy: bool = False
    unconfirmed: frozenset[str] = frozenset()  # paths that a second look must confirm
    failed: bool = False


def follow(project: Project, changed: Collection[str] | None, confirmed: frozenset[str]) -> Pass:
    """One pass of the watcher, as the project's writer. With `changed` None it looks at all."""
    if not project.watched:
        return Pass()
    git = git_state(project.root)
    if git.operation:
        return Pass(git_is_busy=True)
    written, project.written = project.written, {}
    snapshot = project.snapshot()
    # After git, the events for some of its files may be yet to come.
    if changed is not None and project.observed and project.observed.git_stamp == git.index_stamp:
        earlier = project.observed.snapshot.listings
        snapshot = Snapshot(project.path, project.cache, earlier, {*changed, *written})
    approval, failed = project.stored.approval(), False
    status, planned = _assess(project, snapshot, approval)
    plans = list(planned.plans.values()) if planned and not status.paused else []
    changes = [change for plan in plans for change in (*plan.changes, *plan.stubs)]
    last = project.observed.snapshot if project.observed else snapshot
    if not (doubtful := _maybe_half_done(last, written, snapshot, changes)) <= confirmed:
        return Pass(unconfirmed=doubtful)
    if git_state(project.root) != git:
        return Pass(git_is_busy=True)  # it began while we were reading
    if planned:
        to_approve = planned.approval not in (None, approval)
        try:
            if changes or (to_approve and not status.paused):
                _apply(project, planned, approval)
        except (Refusal, OSError) as problem:
            refusal = (
                problem if isinstance(problem, Refusal) else storage_refusal(problem, project.path)
            )
            status, failed = replace(status, state="failing", findings=list(refusal.findings)), True
        if to_approve and (failed or status.paused) and approval and approval.brief.switch_on:
            project.carry_out([], planned.approval, dry_run=False)  # a revocation never waits
        approval = project.stored.approval() if to_approve else approval
    observe(project, Observation(snapshot, approval, status, git.index_stamp))
    return Pass(failed=failed)


def _maybe_half_done(
    earlier: Snapshot, written: Mapping[str, str | None], now: Snapshot, changes: list[Change]
) -> frozenset[str]:
    """The paths at which we may have caught someone in the middle of something."""
    # A save that is under way looks like a deletion, or an empty file.
    doubtful = {change.path for change in changes if not change.after} | now.just_emptied
    left = {c.path: written.get(c.path, identity(earlier.seen(c.path))) for c in changes}
    moved = [change for change in changes if identity(change.before) != left[change.path]]
    # Whoever changed our output, git say, may have changed the sources since we read them.
    torn = bool(moved) and not now.is_current()
    # And putting back what an `rm -r` has just removed would make it fail.
    return frozenset(doubtful | {change.path for change in moved if torn or not change.before})


def observe(project: Project, now: Observation) -> None:
    """Keeps the observation, and tells subscribers how it differs from the last."""
    before, project.observed = project.observed, now
    old = before.status if before else ProjectStatus(project=project.path, watched=True, state="ok")
    if now.status.findings != old.findings:
        project.publish("findings", {"findings": now.status.findings})
    if now.status.held != old.held:
        project.publish("held", {"held": now.status.held})
    if now.status.conflicts != old.conflicts:
        project.publish("conflict", {"conflicts": now.status.conflicts})


def still_holds(project: Project, observed: Observation | None) -> bool:
    return bool(
        observed
        and observed.approval == project.stored.approval()
        and observed.snapshot.is_current()
    )


def status_of(project: Project) -> ProjectStatus:
    """From the disk as it is now, whatever the watcher has or has not seen."""
    observed = project.observed
    if observed and still_holds(project, observed):
        status = observed.status
    else:
        status, _ = _assess(project, project.snapshot(), project.stored.approval())
    if not project.watched:
        findings = [finding for finding in status.findings if finding.code != "no-brief"]
        return replace(status, watched=False, state="unwatched", findings=findings)
    if operation := git_state(project.root).operation:
        return replace(status, state="paused", paused=f"git is in the middle of {operation}")
    return status


def _assess(
    project: Project, snapshot: Snapshot, approval: Approval | None
) -> tuple[ProjectStatus, SyncPlan | None]:
    status = ProjectStatus(project=project.path, watched=True, state="failing")
    mode = Mode(update=True, repair=True, machine=project.machine)
    try:
        planned = SyncPlanner(snapshot, project.memo, BRIEF, mode, approval).plan()
    except Refusal as refusal:
        return replace(status, findings=errors_in(refusal.findings)), None
    plans, brief = planned.plans.values(), planned.brief
    errors = list(dict.fromkeys(errors_in(f for plan in plans for f in plan.findings)))
    conflicts = [path for plan in plans for path in plan.conflicts]
    wanted = {(c.path, identity(c.before), identity(c.after)) for p in plans for c in p.changes}
    redo = bool(wanted) and wanted <= project.stored.undone()
    failing = any(finding.code != "conflict" for finding in errors)
    states = {"paused": redo, "held": planned.held, "failing": failing, "conflict": conflicts}
    return replace(
        status,
        state=next((state for state, applies in states.items() if applies), "ok"),
        paused=_UNDONE if redo else None,
        held=planned.held,
        conflicts=conflicts,
        findings=errors,
        targets=list(planned.plans),
        uncovered=_uncovered(brief),
    ), planned


def _uncovered(brief: Brief) -> list[Framework]:
    """Hosts that load this team with its full tools, the source's own host included."""
    if not (brief.switch_on and brief.sync):
        return []
    source = [host.framework for host in HOSTS.values() if host.folder == brief.sync.source]
    return source[:1] + [target for target in brief.sync.targets if not brief.covers(target)]
