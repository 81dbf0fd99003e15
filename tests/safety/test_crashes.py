"""A commit is all or nothing, whichever of its system calls is the daemon's last or fails."""

import json
import shutil
import signal
import tempfile
from contextlib import suppress
from http.client import HTTPException
from itertools import chain
from pathlib import Path

import pytest

from agentteamsd.disk.commit import COMMITTED, PENDING
from tests.safety.faults import ForkedDaemon, Saved
from tests.safety.support import SOURCE, TARGET, in_namespace, refusal, restart, tree
from tests.support import SWITCH, Project, Refused, claude_agent

KILL = "signal=KILL:when={}"
FAULTS = {
    "kill": KILL,
    "ENOSPC from then on": "error=ENOSPC:when={}+",
    "EIO once": "error=EIO:when={}",
}
HAND_EDIT = claude_agent("coder", body="Edited by hand.")


@pytest.fixture(scope="module")
def forked():
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    with tempfile.TemporaryDirectory(prefix="atd-") as home:
        daemon = ForkedDaemon(Path(home).resolve())
        yield daemon
        daemon.close()


class Trial:
    """A project with a commit ahead of it, and how it looks without and with that commit."""

    def __init__(self, daemon, folder, prepare):
        self.daemon, self._folder = daemon.start(), folder
        self.project = Project(folder / "project", daemon)
        prepare(self.project)
        self.old, self.before = tree(self.project.root), self.save("before")
        self.rewind(self.before)
        self.steps = daemon.steps_of(self.commit, first="approval.new")
        self.new = tree(self.project.root)

    def save(self, name):
        return Saved(self._folder / name, self.project.root, self.daemon.home / "projects")

    def rewind(self, saved):
        """The daemon is new too, so that it makes the same calls each time."""
        self.daemon.stop()
        shutil.rmtree(self.daemon.home / "projects")
        (self.daemon.home / "projects").mkdir()
        self.daemon.start()
        saved.restore()

    def commit(self):
        return self.project.call("sync", overwrite=True)

    def recover(self):
        """Any job on the queue recovers first."""
        return self.project.call("sync", dry_run=True)

    def attempt(self, request, step, fault):
        """What the client was told: "done", "refused", or None if the daemon died."""
        with self.daemon.failing(step, fault), suppress(ConnectionError, HTTPException):
            try:
                request()
            except Refused as refused:
                assert refused.code == 1007, step
                return "refused"
            return "done"
        return None

    def step(self, call, text):
        return next(s for s in self.steps if s.call.startswith(call) and text in s.text)

    def files(self, of=None):
        """Removing a folder that has become empty is tidying, and may fail unnoticed."""
        found = tree(self.project.root) if of is None else of
        return {path: content for path, content in found.items() if content is not None}

    def after_restart(self):
        journals = (self.daemon.home.glob(f"projects/*/{name}") for name in (PENDING, COMMITTED))
        if any(chain(*journals)):  # with none, a start does not look at the project
            self.daemon.stop()
            self.daemon.start()
        return self.files()

    def backed_up(self, text):
        backups = self.daemon.home.glob("projects/*/history/*/files/**/*.md")
        return any(path.read_text() == text for path in backups)


def update(project):
    """Replaces, displaces, removes and adds a file, and creates stubs, beside a stranger's file."""
    project.agent("coder")
    project.agent("reviewer")
    project.brief()
    project.write(f"{TARGET}/theirs.md", claude_agent("theirs"))
    project.call("sync")
    project.write(f"{TARGET}/coder.md", HAND_EDIT)
    (project / f"{SOURCE}/reviewer.agent.md").rename(project / f"{SOURCE}/tester.agent.md")
    project.brief(privilege_profile="confined")


def first_sync_under_the_switch(project):
    project.agent("coder", "read, edit")
    project.brief(**SWITCH)


@pytest.fixture
def trial_of(forked, tmp_path):
    yield lambda prepare: Trial(forked, tmp_path.resolve(), prepare)
    forked.stop()
    shutil.rmtree(forked.home / "projects")


def steps_for(fault, steps):
    """Stopping between two reads is no different from stopping at the next change."""
    reads = [step for step in steps if fault == "EIO once" and "/project" in step.text]
    chosen = [step for step in steps if step.changes_the_disk or step in reads]
    assert len(chosen) > 5
    return chosen


@pytest.mark.parametrize(
    ("prepare", "fault"),
    [*((update, fault) for fault in FAULTS), (first_sync_under_the_switch, "kill")],
)
def test_a_fault_at_any_step_of_a_commit_leaves_all_or_nothing(trial_of, prepare, fault):
    trial, outcomes = trial_of(prepare), []
    old, new = trial.files(trial.old), trial.files(trial.new)
    for step in steps_for(fault, trial.steps):
        trial.rewind(trial.before)
        told = trial.attempt(trial.commit, step, FAULTS[fault])
        assert (told is None) == (fault == "kill"), step
        strays = trial.files().keys() - old.keys() - new.keys()
        assert all(path.endswith((".new", ".old")) for path in strays), step
        if told == "refused" and fault == "EIO once":
            assert trial.files() == old, step  # with no restart
        found = trial.after_restart()
        assert found in {"refused": [old], "done": [new], None: [old, new]}[told], step
        outcomes.append(found == new)
        if prepare is update and found == new:
            assert trial.backed_up(HAND_EDIT), step
    assert set(outcomes) == {False, True}
    if fault == "kill":
        assert outcomes == sorted(outcomes)  # there is one commit point


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("committed", [False, True], ids=["rolling back", "tidying"])
def test_a_fault_at_any_step_of_recovery_leaves_all_or_nothing(trial_of, committed, fault):
    trial = trial_of(update)
    commit_point = trial.steps.index(trial.step("rename", "committed.json"))
    crash = next(step for step in trial.steps[commit_point + committed :] if step.changes_the_disk)
    trial.rewind(trial.before)
    trial.attempt(trial.commit, crash, KILL)
    crashed = trial.save("crashed")
    trial.rewind(crashed)
    steps = trial.daemon.steps_of(trial.recover, first="pending.json")
    last = max(at for at, step in enumerate(steps) if step.changes_the_disk)
    for step in steps_for(fault, steps[: last + 1]):
        trial.rewind(crashed)
        told = trial.attempt(trial.recover, step, FAULTS[fault])
        assert (told is None) == (fault == "kill"), step
        assert trial.after_restart() == trial.files(trial.new if committed else trial.old), step


def test_the_journal_and_the_files_reach_the_disk_in_order(trial_of):
    """Power loss cannot be staged, but the flushes that it would test can be seen."""
    trial = trial_of(update)
    order = [
        trial.step("fsync", "pending.new"),
        trial.step("rename", "pending.json"),
        trial.step("fsync", f"files/{TARGET}/coder.md"),
        trial.step("fsync", ".agentteams-tmp-"),
        trial.step("rename", '"coder.md"'),
        trial.step("fsync", f"project/{TARGET}>"),
        trial.step("rename", "committed.json"),
        trial.step("unlink", ".old"),
    ]
    assert order == sorted(order, key=trial.steps.index)
    state = f"{next(trial.daemon.home.glob('projects/*'))}>"
    for earlier, later in (order[1:3], order[6:8]):
        between = trial.steps[trial.steps.index(earlier) : trial.steps.index(later)]
        assert any(step.call == "fsync" and state in step.text for step in between)


def test_a_large_commit_whose_one_flush_fails_is_rolled_back(trial_of):
    def many(project):
        for number in range(40):
            project.agent(f"agent-{number}")
        project.brief()

    trial = trial_of(many)
    trial.rewind(trial.before)
    assert trial.attempt(trial.commit, trial.step("syncfs", ""), FAULTS["EIO once"]) == "refused"
    assert tree(trial.project.root) == trial.old


def test_recovery_keeps_an_edit_made_after_the_crash_and_what_it_replaced(trial_of):
    trial = trial_of(update)
    trial.rewind(trial.before)
    trial.attempt(trial.commit, trial.step("rename", "committed.json"), KILL)
    trial.project.write(f"{TARGET}/coder.md", "Edited after the crash.")
    edit = {f"{TARGET}/coder.md": b"Edited after the crash."}
    assert trial.after_restart() == trial.files(trial.old) | edit
    assert trial.backed_up(HAND_EDIT)


def test_a_file_system_without_hard_links_still_rolls_back(trial_of):
    trial = trial_of(update)
    trial.rewind(trial.before)
    last = trial.step("rename", '"tester.md"')
    faults = ["inject=linkat:error=EOPNOTSUPP", f"inject={last.call}:error=EIO:when={last.count}"]
    with trial.daemon.traced(*(f"-e{fault}" for fault in faults)):
        finding = refusal(trial.project, "sync", overwrite=True).findings[0]
    assert finding["path"] == f"{TARGET}/tester.md"
    assert tree(trial.project.root) == trial.old


@pytest.mark.parametrize("path", [f"{TARGET}/coder.md", f"{TARGET}/tester.md"])
def test_a_save_made_during_a_commit_is_not_overwritten(trial_of, path):
    trial = trial_of(update)
    trial.rewind(trial.before)
    with trial.daemon.stopped_at(trial.step("fsync", ".agentteams-tmp-"), trial.commit) as reply:
        trial.project.write(path, "Saved just now.")
    assert reply.exception().codes == {"changed-meanwhile"}
    assert tree(trial.project.root) == trial.old | {path: b"Saved just now."}


def test_a_roster_or_link_planted_during_a_commit_is_not_touched(trial_of, tmp_path):
    trial = trial_of(update)
    trial.rewind(trial.before)
    references = trial.project / TARGET / "references"
    with trial.daemon.stopped_at(trial.step("fsync", ".agentteams-tmp-"), trial.commit) as reply:
        (references / "security-approvers.txt").write_text("security\n")
        (references / "authorized-managers.txt").symlink_to(tmp_path / "outside")
    assert reply.result()["ok"]
    assert (references / "security-approvers.txt").read_text() == "security\n"
    assert not (tmp_path / "outside").exists()
    assert json.loads((references / "management-authority.json").read_text())


def test_a_folder_swapped_for_a_link_during_a_commit_redirects_nothing(trial_of, tmp_path):
    trial = trial_of(update)
    trial.rewind(trial.before)
    outside = shutil.copytree(trial.project / TARGET, tmp_path / "outside")
    untouched = tree(outside)
    with trial.daemon.stopped_at(trial.step("fsync", "pending.new"), trial.commit):
        (trial.project / TARGET).rename(trial.project / "aside")
        (trial.project / TARGET).symlink_to(outside)
    assert tree(outside) == untouched


def test_sigterm_finishes_the_commit_and_answers(trial_of):
    trial = trial_of(update)
    trial.rewind(trial.before)
    step = trial.step("rename", '"coder.md"')
    assert trial.attempt(trial.commit, step, "signal=TERM:when={}") == "done"
    assert trial.daemon.stop(signal.SIGCONT) == 0
    assert tree(trial.project.root) == trial.new


def test_sigterm_finishes_the_commit_without_a_daemon_too(project, tmp_path):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    strace = ["strace", "-f", "-o", tmp_path / "trace", "-e", "inject=fsync:signal=TERM:when=9"]
    project.team().run("sync", "--no-daemon", wrapper=strace)
    assert "SIGTERM" in (tmp_path / "trace").read_text()
    assert project.call("sync", check=True)["ok"]


def test_a_disk_that_really_fills_up_keeps_the_old_team(daemon, project):
    project.team()
    (project / ".claude").mkdir()
    restart(daemon, *in_namespace('mount -t tmpfs -o size=64k tmpfs "$1"', project / ".claude"))
    inside = Path(f"/proc/{daemon.process.pid}/root{project.root}/.claude")
    project.call("sync")
    old = tree(inside)
    project.agent("coder", body="Short.")
    project.agent("reviewer", body="Long. " * 20_000)
    assert "No space left" in refusal(project, "sync").message
    assert tree(inside) == old
    project.agent("reviewer", body="Short.")
    assert project.call("sync")["ok"]
