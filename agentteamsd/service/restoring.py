"""`undo` and `eject`."""

from agentteamsd.disk.history import Commit
from agentteamsd.disk.state import Undone
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model import requests
from agentteamsd.model.agent import Framework
from agentteamsd.model.files import Change, identity
from agentteamsd.model.finding import Reason, Refusal, error, notice
from agentteamsd.model.paths import BRIEF
from agentteamsd.model.results import TeamResult
from agentteamsd.planning.approval import without_framework
from agentteamsd.planning.eject import plan_eject
from agentteamsd.planning.plan import Plan
from agentteamsd.policy.brief import read_brief
from agentteamsd.service.project import Project
from agentteamsd.service.service import Service


async def undo(service: Service, params: requests.Undo) -> TeamResult:
    """Take back the last commit. The watcher does not redo it until a source changes."""
    project = service.project(params.project)

    def job() -> TeamResult:
        last = project.history.latest()
        if last is None:
            finding = error("nothing-to-undo", ".", "There is no change to undo.", "Nothing to do.")
            raise Refusal(Reason.BAD_INPUT, finding)
        plan, approval = _reversal(project, last), project.stored.approval()
        if last.approvals and last.approvals[1] == approval:
            approval = last.approvals[0]
        if not params.dry_run:  # first, so that it is not redone after a crash either
            project.stored.store_undone(_also_undone(project.stored.undone(), last))
        (result,) = project.carry_out([plan], approval, dry_run=params.dry_run)
        if not params.dry_run:
            # The undo itself comes off the stack too, so that the next one goes further back.
            project.history.retire_since(last.name)
        return result

    try:
        return await project.exclusively(job)
    finally:
        project.wake()


def _also_undone(earlier: Undone, commit: Commit) -> Undone:
    """Redoing an earlier undo may now start from the file as this one leaves it."""
    restored = {touched.path: touched.before for touched in commit.files}
    rebased = {(path, restored.get(path, before), after) for path, before, after in earlier}
    latest = {(touched.path, touched.before, touched.after) for touched in commit.files}
    return earlier | rebased | latest


def _reversal(project: Project, commit: Commit) -> Plan:
    tree, plan, edited = project.snapshot(), Plan("."), []
    returned = project.stored.returned()
    for touched in commit.files:
        now = tree.file(touched.path)
        if identity(now) == touched.after:
            before = project.history.before(commit, touched)
            mode = None if now else touched.mode
            plan.changes.append(Change(touched.path, now, before, mode=mode))
            if now and now == returned.get(touched.path):
                plan.originals[touched.path] = now
        elif identity(now) != touched.before:
            message = "This file has changed since it was written, so nothing was undone."
            fix = f"Put it back, or copy from {project.history.backup_path(commit.name, '')}."
            edited.append(error("conflict", touched.path, message, fix))
    if edited:
        raise Refusal(Reason.CONFLICT, *edited)
    return plan


async def eject(service: Service, params: requests.Eject) -> TeamResult:
    """Remove what was added, for one host or all, and stop watching. Stubs and the brief stay."""
    project = service.project(params.project)
    would_return = params.framework is None or _is_a_target(project, params.framework)

    def job() -> TeamResult:
        originals, approval = project.stored.originals(), project.stored.approval()
        leaving = [params.framework] if params.framework else list(HOSTS)
        plan = plan_eject(project.snapshot(), leaving, originals, project.machine)
        remaining = None
        if params.framework and approval:
            remaining = without_framework(approval, params.framework)
        if plan.changes and would_return:
            message = "The brief and the source stay, and the project is not watched any more."
            fix = 'Before the next `sync`, take the ejected hosts out of "targets".'
            plan.findings.append(notice("ejected", BRIEF, message, fix))
        (result,) = project.carry_out([plan], remaining, dry_run=params.dry_run)
        if not params.dry_run:
            changed = [change.path for change in plan.changes]
            returned = {path: originals.pop(path) for path in changed if path in originals}
            project.stored.store_returned(project.stored.returned() | returned)
            project.stored.store_originals(originals)
        return result

    if params.dry_run or not (would_return and project.stored.watched()):
        return await project.exclusively(job)
    # First, or the next pass would render it all again: even one made after a crash.
    service.set_watched(project, watched=False)
    try:
        return await project.exclusively(job)
    except Refusal:
        service.set_watched(project, watched=True)
        raise


def _is_a_target(project: Project, framework: Framework) -> bool:
    try:
        return framework in read_brief(BRIEF, project.snapshot().file(BRIEF)).targets
    except Refusal:
        return True  # it may be, once the brief is mended
