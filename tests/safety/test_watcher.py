"""The watcher stays right through whatever happens to a project's files.

Each test ends with a save that must be rendered well before the minutely rescan would find it.
"""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from tests.safety.support import (
    SOURCE,
    TARGET,
    UNPRIVILEGED,
    immutable,
    in_namespace,
    locked,
    rendered,
    restart,
    save_and_see,
    state_folder,
    state_of,
)
from tests.support import SWITCH, Project, copilot_agent, until

CODER = f"{SOURCE}/coder.agent.md"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="this is about inotify")


@pytest.fixture
def watched(project):
    project.team().call("watch")
    save_and_see(project, "Listening.")
    return project


@pytest.fixture
def other(project, tmp_path):
    other = Project(tmp_path.resolve() / "other", project.daemon).team()
    other.call("watch")
    yield other
    other.call("unwatch")


@pytest.fixture
def repository(watched):
    """The output is not committed, so only the watcher can bring it up to date."""
    watched.write(".gitignore", ".claude\n")
    watched.git("init", "--initial-branch=main")
    commit(watched)
    return watched


def commit(project):
    project.git("add", ".")
    project.git("commit", "-m", "Change")


def diverge(project):
    """Leaves `main` checked out, and `side` in conflict with it."""
    for checkout, body in ((["-b", "side"], "Side."), (["main"], "Main.")):
        project.git("checkout", *checkout)
        save_and_see(project, body)
        commit(project)


def agents(project):
    return {path.stem for path in (project / TARGET).glob("*.md")}


def in_place(path, text):
    path.write_text(text)


def by_rename_from_elsewhere(path, text):
    staged = path.parents[3] / "elsewhere"
    staged.write_text(text)
    staged.replace(path)


def as_vim_does(path, text):
    swap, probe = path.with_name(f".{path.name}.swp"), path.with_name("4913")
    swap.write_bytes(b"b0VIM\xff")
    probe.touch()
    probe.unlink()
    backup = path.rename(f"{path}~")
    path.write_text(text)
    backup.unlink()


def keeping_size_and_time(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "save", [in_place, by_rename_from_elsewhere, as_vim_does, keeping_size_and_time]
)
def test_every_way_of_saving_is_followed(watched, save):
    for number in range(5):
        save(watched / CODER, copilot_agent(body=f"Version {number}."))
        rendered(watched, "coder", f"Version {number}.")
    assert agents(watched) == {"orchestrator", "coder", "reviewer"}
    assert state_of(watched) == "ok"


def test_a_save_caught_half_done_is_never_rendered(watched):
    text = copilot_agent(body="Saved at last.")
    with (watched / CODER).open("w") as half_saved:
        watched.agent("reviewer", body="Meanwhile.")
        rendered(watched, "reviewer", "Meanwhile.")
        assert "Listening." in watched.read(f"{TARGET}/coder.md")
        half_saved.write(text)
    rendered(watched, "coder", "Saved at last.")


def test_agents_that_come_and_go_are_followed(watched):
    save_and_see(watched, "New here.", "tester")
    (watched / f"{SOURCE}/tester.agent.md").rename(watched / f"{SOURCE}/checker.agent.md")
    (watched / f"{SOURCE}/reviewer.agent.md").unlink()
    until(lambda: agents(watched) == {"orchestrator", "coder", "checker"})


def test_a_linked_source_is_followed_through_edits_and_retargeting(watched):
    for name in ("one", "two"):
        watched.write(f"library/{name}/agent.md", copilot_agent(body=f"From {name}."))
    link = watched / f"{SOURCE}/linked.agent.md"
    for name in ("one", "two"):
        link.unlink(missing_ok=True)
        link.symlink_to(f"../../library/{name}/agent.md")
        rendered(watched, "linked", f"From {name}.")
        watched.write(f"library/{name}/agent.md", copilot_agent(body=f"Edited {name}."))
        rendered(watched, "linked", f"Edited {name}.")


@pytest.mark.parametrize("folder", [SOURCE, ".github"])
@pytest.mark.parametrize("how", ["deleted", "moved"])
def test_a_source_folder_that_goes_deletes_nothing_and_may_return(watched, folder, how):
    if how == "deleted":
        shutil.rmtree(watched / folder)
    else:
        (watched / folder).rename(watched / "aside")
    assert state_of(watched) == "failing"
    assert agents(watched) == {"orchestrator", "coder", "reviewer"}
    watched.team()
    save_and_see(watched, "Back again.")
    save_and_see(watched, "And still followed.")


def test_a_source_folder_swapped_for_another_is_followed(watched):
    for number in range(3):
        shutil.copytree(watched / SOURCE, watched / "next")
        shutil.rmtree(watched / SOURCE)
        (watched / "next").rename(watched / SOURCE)
        save_and_see(watched, f"Swap {number}.")


@pytest.mark.parametrize("folder", [TARGET, ".claude"])
def test_a_deleted_target_folder_is_rendered_again(watched, folder):
    for number in range(2):
        (watched / folder).rename(watched / f"aside-{number}")
        rendered(watched, "coder", "Listening.")
        until(lambda: watched.call("sync", check=True)["ok"])


def test_deleted_output_is_not_put_back_while_an_rm_may_be_under_way(watched):
    save_and_see(watched, "Settled.")
    watched.call("sync")
    deleted = time.monotonic()
    (watched / TARGET / "reviewer.md").unlink()
    rendered(watched, "reviewer", "Do the work.")
    assert time.monotonic() - deleted >= 0.15


def test_a_folder_in_an_outputs_place_is_named(watched):
    (watched / TARGET / "tester.md").mkdir()
    watched.agent("tester", body="At last.")
    until(lambda: [f["code"] for f in watched.status()["findings"]] == ["in-the-way"])
    (watched / TARGET / "tester.md").rmdir()
    rendered(watched, "tester", "At last.")


@pytest.mark.parametrize("how", ["deleted", "moved"])
def test_a_project_that_vanishes_stalls_no_other_and_may_return(watched, other, how):
    shutil.copytree(watched.root, saved := watched.root.with_name("saved"))
    if how == "deleted":
        shutil.rmtree(watched.root)
    else:
        watched.root.rename(watched.root.with_name("moved"))
    save_and_see(other, "Unaffected.")
    assert state_of(watched) == "failing"
    assert not watched.root.exists()
    saved.rename(watched.root)
    save_and_see(watched, "Returned.")
    save_and_see(watched, "Still followed.")
    assert state_of(watched) == "ok"


def test_a_locked_project_stalls_no_other(watched, other):
    with locked(watched):
        watched.agent("coder", body="Waiting.")
        save_and_see(other, "Unaffected.")
        assert "Waiting." not in watched.read(f"{TARGET}/coder.md")
        assert watched.call("audit")["agents"]  # reads do not queue
    rendered(watched, "coder", "Waiting.")


def test_an_unreadable_folder_stalls_no_other_project_and_deletes_nothing(daemon, watched, other):
    restart(daemon, *UNPRIVILEGED)
    (watched / SOURCE).chmod(0)
    save_and_see(other, "Unaffected.")
    assert state_of(watched) == "failing"
    assert agents(watched) == {"orchestrator", "coder", "reviewer"}
    (watched / SOURCE).chmod(0o755)
    save_and_see(watched, "Readable.")


def test_damaged_state_shows_in_status_and_stalls_no_other(daemon, watched, request):
    journal = state_folder(daemon) / "pending.json"
    other = request.getfixturevalue("other")
    daemon.stop()
    journal.write_text("{")
    daemon.start()
    save_and_see(other, "Unaffected.")
    until(lambda: state_of(watched) == "failing")
    assert [finding["path"] for finding in watched.status()["findings"]] == [str(journal)]
    journal.unlink()
    save_and_see(watched, "Repaired.")


def test_a_refusal_ends_when_its_cause_does(watched, other):
    references = watched / f"{TARGET}/references"
    with locked(watched):
        references.rename(watched / "references")
        references.symlink_to("../../references")
        watched.agent("coder", body="Held up.")
    save_and_see(other, "Meanwhile.")
    assert state_of(watched) == "failing"
    with locked(watched):
        references.unlink()
        (watched / "references").rename(references)
    rendered(watched, "coder", "Held up.")


def test_a_commit_that_keeps_failing_does_not_wake_itself_into_a_loop(watched, other):
    with immutable(watched / f"{TARGET}/reviewer.md"):
        watched.agent("reviewer", body="Cannot land.")
        watched.agent("coder", body="Lands and is rolled back.")
        until(lambda: state_of(watched) == "failing")
        attempts, last = 0, None
        for number in range(60):  # each save takes the watcher a round, as a loop's turn would
            save_and_see(other, f"Round {number}.")
            now = (watched / TARGET).stat().st_mtime_ns
            attempts, last = attempts + (now != last), now
        assert attempts < 20
    rendered(watched, "reviewer", "Cannot land.")


@linux_only
def test_a_name_that_is_not_utf8_stops_nothing(watched, other):
    for number, folder in enumerate([SOURCE, TARGET, "."]):
        (watched / folder / os.fsdecode(b"caf\xe9.txt")).write_text("Latin-1")
        save_and_see(other, f"Other {number}.")
        save_and_see(watched, f"Same {number}.")
    (watched / SOURCE / os.fsdecode(b"caf\xe9.agent.md")).write_text(copilot_agent())
    assert "name is not UTF-8" in watched.status()["findings"][0]["message"]


@linux_only
def test_a_save_lost_to_an_overflowed_queue_is_found(daemon, watched, other):
    """Events for two files fill the queue, yet arrive as a batch of two."""
    capacity = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if capacity > 100_000:
        pytest.skip("the event queue is too long to fill quickly")
    restart(daemon)  # so that no check is due but the minutely one
    for number in range(5):
        save_and_see(other, f"Listening {number}.")
    os.kill(daemon.process.pid, signal.SIGSTOP)
    try:
        for name in ["brief.json", CODER] * capacity:  # the kernel merges repeats
            os.utime(other / name)
        watched.agent("coder", body="Never reported.")
    finally:
        os.kill(daemon.process.pid, signal.SIGCONT)
    rendered(watched, "coder", "Never reported.")


@linux_only
@pytest.mark.parametrize("limit", ["max_inotify_watches", "max_inotify_instances"])
def test_at_the_inotify_limit_projects_are_polled(daemon, watched, limit):
    # These files are each user namespace's own, and the daemon has one to itself.
    allowed = {"max_inotify_watches": 2, "max_inotify_instances": 0}[limit]
    restart(daemon, *in_namespace(f"echo {allowed} > /proc/sys/user/{limit}"))
    until(lambda: "Polling" in (daemon.home / "agentteamsd.log").read_text())
    save_and_see(watched, "Polled.")
    save_and_see(watched, "Polled again.")


def test_a_branch_switch_is_followed(repository):
    repository.git("checkout", "-b", "other")
    shutil.rmtree(repository / ".github")
    repository.agent("solo", body="Alone.")
    commit(repository)
    for branch, team in [("main", {"orchestrator", "coder", "reviewer"}), ("other", {"solo"})] * 2:
        repository.git("checkout", branch)
        until(lambda team=team: agents(repository) == team)
    save_and_see(repository, "Still followed.", "solo")


def test_a_branch_switch_with_committed_output_leaves_git_clean(daemon, project):
    project.team(**SWITCH).git("init", "--initial-branch=main")
    project.call("watch")
    commit(project)
    project.git("checkout", "-b", "other")
    save_and_see(project, "On the other branch.")
    project.call("sync")
    commit(project)
    commits = len(list(daemon.home.glob("projects/*/history/*")))
    for branch in ["main", "other"] * 25:
        project.git("checkout", branch)
        assert state_of(project) == "ok"
    project.call("unwatch")
    assert len(list(daemon.home.glob("projects/*/history/*"))) == commits
    assert project.git("status", "--porcelain").stdout == ""


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_a_conflict_in_git_pauses_the_project_until_it_is_settled(repository, other, operation):
    diverge(repository)
    assert repository.git(operation, "side", check=False).returncode
    repository.agent("coder", body="Resolved.")
    save_and_see(other, "Unaffected.")
    assert operation in repository.status()["paused"]
    assert "Main." in repository.read(f"{TARGET}/coder.md")
    repository.git("add", ".")
    repository.git("-c", "core.editor=true", operation, "--continue")
    rendered(repository, "coder", "Resolved.")


def test_merge_markers_outside_an_operation_keep_the_last_good_output(repository):
    diverge(repository)
    repository.git("merge", "--squash", "side", check=False)
    save_and_see(repository, "The rest goes through.", "reviewer")
    assert [finding["code"] for finding in repository.status()["findings"]] == ["merge-markers"]
    assert "Main." in repository.read(f"{TARGET}/coder.md")


def test_a_worktree_is_a_project_of_its_own_and_pauses_alone(repository, tmp_path):
    diverge(repository)
    repository.git("worktree", "add", str(tmp_path / "worktree"), "side")
    worktree = Project(tmp_path.resolve() / "worktree", repository.daemon)
    worktree.call("watch")
    worktree.git("merge", "main", check=False)
    assert (state_of(worktree), state_of(repository)) == ("paused", "ok")
    save_and_see(repository, "The main tree goes on.")
    worktree.git("merge", "--abort")
    save_and_see(worktree, "The worktree too.")
    worktree.call("unwatch")


def test_watched_projects_return_after_a_restart_and_catch_up(daemon, watched, other, tmp_path):
    gone = Project(tmp_path.resolve() / "gone", daemon).team()
    gone.call("watch")
    other.call("unwatch")
    daemon.stop(signal.SIGKILL)
    shutil.rmtree(gone.root)
    watched.agent("coder", body="Saved while it was down.")
    daemon.start()
    rendered(watched, "coder", "Saved while it was down.")
    assert daemon.call("daemon.status")["watching"] == [str(gone.root), str(watched.root)]
    assert gone.call("unwatch")["watched"] is False
