"""The write-if-absent stubs, and the probe that finds a write-denied team before any write."""

import json
import os
import socket
import stat
from contextlib import chdir

import pytest

from tests.safety.support import (
    STUBS,
    TARGET,
    UNPRIVILEGED,
    immutable,
    in_namespace,
    refusal,
    rendered,
    restart,
    save_and_see,
    state_folder,
    tree,
)
from tests.support import SWITCH, Project, until

REFERENCES = f"{TARGET}/references"
PROBED_FILES = [
    f"{REFERENCES}/agent-privilege.json",
    f"{REFERENCES}/authorized-verify-keys/README.md",
    *STUBS,
]
READ_ONLY = 'mount --bind "$1" "$1" && mount -o remount,bind,ro "$1"'


@pytest.fixture
def confined(project):
    return project.team(privilege_profile="confined")


@pytest.fixture
def outdated(confined):
    """A rendered team with every control-plane file, and a save that awaits rendering."""
    confined.call("sync")
    for path in PROBED_FILES[:2]:
        confined.write(path, "{}")
    confined.agent("coder", body="Changed.")
    return confined


def assert_denied(project, path, code, wrapper=()):
    before = tree(project.root)
    done = project.run("sync", "--no-daemon", "--json", wrapper=wrapper)
    (finding,) = json.loads(done.stdout)["error"]["data"]["findings"]
    assert (done.returncode, finding["code"], finding["path"]) == (2, "write-denied", path)
    assert code in finding["message"]
    assert tree(project.root) == before


@pytest.mark.parametrize("profile", [None, "cooperative", "confined", "exclusive"])
def test_only_a_sandboxed_claude_or_goose_team_gets_stubs(project, profile):
    keys = {"privilege_profile": profile} if profile else {}
    project.team(["claude", "goose", "codex", "gemini"], **keys).call("sync")
    teams = {path.split("/")[0] for path in project.files() if "security-approvers" in path}
    assert teams == ({".claude", ".goose"} if profile in ("confined", "exclusive") else set())


def test_stubs_name_nobody_and_grant_nothing(confined):
    assert set(STUBS) <= set(confined.call("sync")["teams"]["claude"]["written"])
    for roster in STUBS[:2]:
        assert {line[0] for line in confined.read(roster).splitlines()} == {"#"}
    authority = json.loads(confined.read(STUBS[2]))
    assert (authority["is_management_repo"], authority["authorized_managers"]) == (False, [])
    assert {stat.S_IMODE((confined / path).stat().st_mode) for path in STUBS} == {0o644}


def test_a_dry_run_lists_the_stubs_and_creates_none(confined):
    before = tree(confined.root)
    assert set(STUBS) <= set(confined.call("sync", dry_run=True)["teams"]["claude"]["written"])
    assert tree(confined.root) == before


def test_an_import_writes_the_stubs_too(confined):
    source = {"interop_from": ".github/agents", "description": "brief.json"}
    confined.call("import", framework="claude", **source)
    assert set(STUBS) <= confined.files().keys()


def test_a_stub_is_never_replaced_or_removed(confined):
    confined.write(STUBS[0], "security\n")
    confined.call("sync", overwrite=True)
    confined.call("undo")
    confined.brief()
    confined.call("sync", overwrite=True)
    confined.call("eject")
    assert confined.read(STUBS[0]) == "security\n"
    assert set(STUBS) <= confined.files().keys()


def test_a_deleted_stub_returns_and_is_no_step_for_undo(confined):
    confined.call("sync")
    (confined / STUBS[1]).unlink()
    assert confined.call("sync")["teams"]["claude"]["written"] == [STUBS[1]]
    assert f"{TARGET}/coder.md" in confined.call("undo")["removed"]


def plant_socket(path):
    with chdir(path.parent), socket.socket(socket.AF_UNIX) as planted:
        planted.bind(path.name)


PLANTS = {
    "FIFO": os.mkfifo,
    "socket": plant_socket,
    "folder": os.mkdir,
    "dangling symlink": lambda path: path.symlink_to("nowhere.txt"),
    "dangling symlink out of the project": lambda path: path.symlink_to(path.parents[4] / "out"),
}


@pytest.mark.parametrize("plant", PLANTS)
def test_whatever_is_planted_in_a_stubs_place_is_left_and_hangs_nothing(confined, plant, tmp_path):
    (confined / REFERENCES).mkdir(parents=True)
    PLANTS[plant](planted := confined / STUBS[0])
    before = planted.lstat()
    assert confined.call("preflight", dir=TARGET)["probed"] == [TARGET]
    result = confined.call("sync", overwrite=True)["teams"]["claude"]
    assert set(STUBS) & set(result["written"]) == set(STUBS[1:])
    assert planted.lstat()[:3] == before[:3]
    assert not [*tmp_path.rglob("nowhere.txt"), *tmp_path.glob("out")]


@pytest.mark.parametrize("place", ["project/elsewhere", "outside", "nowhere"])
def test_a_symlinked_references_folder_is_neither_probed_nor_written(confined, tmp_path, place):
    behind = tmp_path / place
    if place != "nowhere":
        behind.mkdir()
    (confined / TARGET).mkdir(parents=True)
    (confined / REFERENCES).symlink_to(behind)
    before = tree(tmp_path)
    assert confined.call("preflight", dir=TARGET)["probed"] == [TARGET]
    assert refusal(confined, "sync", overwrite=True).codes == {"symlink"}
    assert tree(tmp_path) == before


def test_a_denial_behind_a_symlink_is_not_the_teams(outdated, tmp_path):
    keys = outdated / f"{REFERENCES}/authorized-verify-keys"
    keys.symlink_to(keys.rename(tmp_path / "keys"))
    (outdated / STUBS[0]).unlink()
    (outdated / STUBS[0]).symlink_to(tmp_path / "keys/README.md")
    wrapper = in_namespace(READ_ONLY, tmp_path / "keys")
    assert outdated.run("preflight", "--no-daemon", wrapper=wrapper).returncode == 0


@pytest.mark.parametrize("path", [TARGET, REFERENCES, *PROBED_FILES])
def test_a_read_only_mount_is_a_denial(outdated, path):
    assert_denied(outdated, path, "EROFS", in_namespace(READ_ONLY, outdated / path))


@pytest.mark.parametrize("path", [TARGET, REFERENCES])
def test_a_folder_that_we_may_not_write_is_a_denial(outdated, path):
    (outdated / path).chmod(0o555)
    assert_denied(outdated, path, "EACCES", UNPRIVILEGED)


@pytest.mark.parametrize("path", [TARGET, REFERENCES, STUBS[2]])
def test_an_immutable_folder_or_file_is_a_denial(outdated, path):
    with immutable(outdated / path):
        assert_denied(outdated, path, "EPERM")


def test_a_denial_that_only_the_commit_meets_is_the_same_refusal(confined):
    """The team's folder does not exist yet, so the probe cannot tell."""
    assert confined.call("preflight", dir=TARGET)["probed"] == []
    wrapper = in_namespace(READ_ONLY, confined.root)
    before = tree(confined.root)
    done = confined.run("sync", "--no-daemon", wrapper=wrapper)
    assert (done.returncode, "EROFS" in done.stdout + done.stderr) == (2, True)
    assert tree(confined.root) == before
    assert confined.call("sync")["ok"]


def test_a_read_only_mode_on_a_file_is_no_denial_and_is_kept(outdated):
    coder = outdated / f"{TARGET}/coder.md"
    for path in (coder, *(outdated / each for each in PROBED_FILES)):
        path.chmod(0o444)
    assert outdated.run("sync", "--no-daemon", wrapper=UNPRIVILEGED).returncode == 0
    assert "Changed." in coder.read_text()
    assert stat.S_IMODE(coder.stat().st_mode) == 0o444


def test_a_dry_run_only_reports_a_denial(outdated):
    wrapper = in_namespace(READ_ONLY, outdated / TARGET)
    done = outdated.run("sync", "--dry-run", "--no-daemon", "--json", wrapper=wrapper)
    team = json.loads(done.stdout)["teams"]["claude"]
    assert done.returncode == 0
    assert f"{TARGET}/coder.md" in team["written"]
    assert [f["severity"] for f in team["findings"] if f["code"] == "write-denied"] == ["warning"]


def test_the_probe_creates_and_modifies_nothing(outdated):
    def look():
        return tree(outdated.root), [(outdated / path).stat().st_mtime_ns for path in PROBED_FILES]

    before = look()
    outdated.call("preflight")
    assert look() == before


def test_the_probe_does_not_wake_the_watcher(confined, tmp_path):
    other = Project(tmp_path.resolve() / "other", confined.daemon).team()
    for project in (confined, other):
        project.call("watch")
    save_and_see(confined, "Settled.")
    save_and_see(other, "Settled.")
    before = confined.status()["sequence"], tree(confined.root)
    for number in range(5):
        confined.call("preflight")
        save_and_see(other, f"Round {number}.")
    other.call("unwatch")
    assert (confined.status()["sequence"], tree(confined.root)) == before


def test_a_watched_team_shows_a_denial_and_catches_up_after_it(daemon, confined):
    restart(daemon, *UNPRIVILEGED)
    confined.brief(**SWITCH)
    confined.call("watch")
    (confined / TARGET).chmod(0o555)
    confined.agent("coder", body="Denied at first.")
    until(lambda: [f["code"] for f in confined.status()["findings"]] == ["write-denied"])
    confined.brief(**SWITCH, protected_paths=["off-limits"])  # tightening needs no write there
    until(lambda: "off-limits" in (state_folder(daemon) / "approval.json").read_text())
    (confined / TARGET).chmod(0o755)
    rendered(confined, "coder", "Denied at first.")
