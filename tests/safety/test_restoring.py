"""Backups, `undo` and `eject`."""

import json
import stat
from pathlib import Path

import pytest

from agentteamsd.model import limits
from tests.safety.support import (
    SOURCE,
    STUBS,
    TARGET,
    refusal,
    rendered,
    restart,
    save_and_see,
    state_folder,
    state_of,
    tree,
)
from tests.support import SWITCH, claude_agent, until

CODER = f"{TARGET}/coder.md"
THEIRS = claude_agent("coder", body="Written by hand.")


def render(project, body):
    project.agent("coder", body=body)
    return project.call("sync")["teams"]["claude"]


def without_stubs(files):
    names = tuple(Path(stub).name for stub in STUBS)
    return {path: content for path, content in files.items() if not path.endswith(names)}


def let_the_watcher_look(project):
    """Only a pass of the watcher publishes findings, and a broken source adds no write."""
    path, before = project / f"{SOURCE}/broken.agent.md", project.status()["sequence"]
    path.write_text("---\ntools: [\n")
    until(lambda: project.status()["sequence"] > before)
    path.unlink()


def test_what_is_replaced_or_removed_is_kept_privately_outside_the_project(project):
    project.team().call("sync")
    project.write(CODER, THEIRS)
    reviewer = project.read(f"{TARGET}/reviewer.md")
    (project / f"{SOURCE}/reviewer.agent.md").unlink()
    backups = [Path(p) for p in project.call("sync", overwrite=True)["teams"]["claude"]["backups"]]
    assert {THEIRS, reviewer} <= {path.read_text() for path in backups}
    assert all(path.is_relative_to(project.daemon.home) for path in backups)
    assert stat.S_IMODE(project.daemon.home.stat().st_mode) == 0o700


def test_backups_are_bounded_and_a_burst_of_saves_spares_the_users_work(daemon, project):
    project.team().write(CODER, THEIRS)
    (theirs,) = project.call("sync", overwrite=True)["teams"]["claude"]["backups"]
    for number in range(limits.BACKUP_COMMITS + 5):
        render(project, f"Version {number}.")
    assert len(list((state_folder(daemon) / "history").iterdir())) == limits.BACKUP_COMMITS + 1
    assert Path(theirs).read_text() == THEIRS


def test_backups_are_bounded_in_bytes(daemon, project):
    project.team().call("sync")
    for _ in range(limits.BACKUP_BYTES // limits.FILE_BYTES + 2):
        project.write(CODER, bytes(limits.FILE_BYTES))
        project.call("sync", overwrite=True)
    kept = sum(path.stat().st_size for path in state_folder(daemon).rglob("coder.md"))
    assert kept == limits.BACKUP_BYTES


def test_undo_steps_back_through_each_commit(project):
    project.team()
    states = []
    for body in ("One.", "Two.", "Three."):
        states.append({p: c for p, c in tree(project.root).items() if p.startswith(".claude")})
        render(project, body)
    for state in reversed(states):
        project.call("undo")
        assert {p: c for p, c in tree(project.root).items() if p.startswith(".claude")} == state
    assert refusal(project, "undo").codes == {"nothing-to-undo"}


def test_undo_brings_back_the_bytes_and_mode_of_what_was_removed(project):
    project.team().call("sync")
    reviewer = project / f"{TARGET}/reviewer.md"
    reviewer.write_bytes(crlf := reviewer.read_bytes().replace(b"\n", b"\r\n"))
    reviewer.chmod(0o600)
    (project / f"{SOURCE}/reviewer.agent.md").unlink()
    project.call("sync")
    project.call("undo")
    assert (reviewer.read_bytes(), stat.S_IMODE(reviewer.stat().st_mode)) == (crlf, 0o600)


def test_undo_brings_back_a_displaced_link_as_a_link(project):
    project.team().call("sync")
    project.write("mine.md", THEIRS)
    (project / CODER).unlink()
    (project / CODER).symlink_to("../../mine.md")
    before = tree(project.root)
    project.call("sync", overwrite=True)
    assert (project.read("mine.md"), (project / CODER).is_symlink()) == (THEIRS, False)
    project.call("undo")
    assert tree(project.root) == before


@pytest.mark.parametrize("method", ["undo", "eject"])
def test_a_dry_run_tells_what_would_happen_and_changes_nothing(project, method):
    project.team().call("watch")
    before = tree(project.root)
    told = project.call(method, dry_run=True)
    assert (tree(project.root), project.status()["watched"]) == (before, True)
    assert "-Do the work." in told["diff"]
    assert project.call(method)["removed"] == told["removed"]


def test_undo_never_overwrites_a_later_edit(project):
    project.team().call("sync")
    project.write(CODER, THEIRS)
    before = tree(project.root)
    assert [finding["path"] for finding in refusal(project, "undo").findings] == [CODER]
    assert tree(project.root) == before


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("")])
def test_undo_refuses_a_backup_that_is_gone_or_torn(project, damage):
    render(project.team(), "One.")
    damage(Path(render(project, "Two.")["backups"][0]))
    assert refusal(project, "undo").codes == {"backup-damaged"}
    assert "Two." in project.read(CODER)


def test_the_watcher_does_not_redo_an_undo_until_a_source_changes(daemon, project):
    project.team().call("watch")
    for body in ("One.", "Two.", "Three."):
        save_and_see(project, body)
    project.call("undo")
    project.call("undo")
    restart(daemon)
    let_the_watcher_look(project)
    assert "One." in project.read(CODER)
    assert state_of(project) == "paused"
    save_and_see(project, "Four.")
    assert state_of(project) == "ok"


def test_sync_ends_the_pause(project):
    project.team().call("watch")
    save_and_see(project, "One.")
    project.call("undo")
    project.call("sync")
    assert ("One." in project.read(CODER), state_of(project)) == (True, "ok")


def test_the_pause_after_undo_does_not_shelter_a_widened_agent(project):
    project.team(**SWITCH).call("watch")
    save_and_see(project, "One.")
    project.call("undo")
    project.write(CODER, claude_agent("coder", "Read, Write"))
    rendered(project, "coder", "One.")
    assert project.writers() == {"orchestrator"}


def test_the_pause_after_undo_does_not_delay_a_tighter_policy(daemon, project):
    project.team(**SWITCH).call("watch")
    save_and_see(project, "One.")
    project.call("undo")
    project.brief(**SWITCH, protected_paths=["off-limits"])
    until(lambda: "off-limits" in (state_folder(daemon) / "approval.json").read_text())


def test_undoing_an_approval_holds_the_change_again(project):
    project.team(**SWITCH).call("watch")
    project.brief()
    project.call("sync", approve=project.status()["held"]["digest"])
    assert "Write" in project.read(CODER).split("---")[1]
    project.call("undo")
    assert project.call("sync")["held"]
    assert "Write" not in project.read(CODER).split("---")[1]


USERS_FILES = {
    "none": {},
    "plain": {
        "CLAUDE.md": "# Notes\n\nMine.\n",
        "AGENTS.md": "Mine too.\n",
        ".claude/settings.json": '{\n  "model": "opus",\n  "permissions": {"deny": ["X"]}\n}\n',
        ".claude/.gitignore": "scratch\n",
        ".codex/config.toml": '# Mine\nmodel = "small"\n',
        f"{TARGET}/references/build-log.json": '{"generator": "another"}',
    },
    "as Windows saves them": {
        "CLAUDE.md": "\ufeff# Café\r\nNo last line end",
        "AGENTS.md": "Mixed\r\nline ends\n\n\n",
        ".claude/settings.json": '\ufeff{\r\n\t"sandbox": {"enabled": false}\r\n}',
    },
    "empty": {"CLAUDE.md": "", ".claude/settings.json": "{}", ".claude/settings.local.json": ""},
    "an agent that was overwritten": {CODER: THEIRS},
}


@pytest.mark.parametrize("files", USERS_FILES)
@pytest.mark.parametrize("switch", [False, True], ids=["", "switch"])
def test_eject_leaves_the_project_as_it_was(project, files, switch):
    keys = {**SWITCH, "write_policy_frameworks": ["claude", "codex"]} if switch else {}
    project.team(["claude", "codex", "goose", "gemini", "opencode", "cursor"], **keys)
    project.write(".github/copilot-instructions.md", "Be brief.\n")
    for path, content in USERS_FILES[files].items():
        project.write(path, content)
    before = tree(project.root)
    assert project.call("sync", overwrite=True)["ok"]
    project.call("watch")
    project.call("eject")
    assert project.status()["watched"] is False
    assert without_stubs(project.files()) == {p: c for p, c in before.items() if c is not None}
    assert switch or tree(project.root) == before


def test_eject_keeps_what_the_user_did_since(project):
    project.team(**SWITCH).write(".github/copilot-instructions.md", "Be brief.\n")
    project.write("CLAUDE.md", "- one\n- two\n")
    project.call("sync")
    project.write(CODER, THEIRS)
    project.write("CLAUDE.md", project.read("CLAUDE.md").replace("- two", "  - two"))
    settings = json.loads(project.read(".claude/settings.json"))
    project.write(".claude/settings.json", settings | {"model": "opus"})
    assert project.call("eject")["skipped"] == [CODER]
    assert project.read(CODER) == THEIRS
    assert project.read("CLAUDE.md") == "- one\n  - two\n"
    assert json.loads(project.read(".claude/settings.json")) == {"model": "opus"}


def test_eject_returns_an_adopted_team(project):
    project.write(CODER, original := claude_agent("coder", "Read, Write, Bash"))
    project.call("init", write_policy=True)
    project.call("sync")
    assert project.read(CODER) != original
    project.call("eject")
    assert project.read(CODER) == original


def test_ejecting_one_host_leaves_the_others_and_the_file_they_share(project):
    project.team(["codex", "opencode"]).write(".github/copilot-instructions.md", "Be brief.\n")
    project.call("sync")
    others = {path: content for path, content in project.files().items() if ".codex" not in path}
    project.call("eject", framework="codex")
    assert project.files() == others
    assert "Be brief." in project.read("AGENTS.md")


def test_an_undone_eject_still_knows_the_originals(project):
    project.team().write(CODER, THEIRS)
    project.call("sync", overwrite=True)
    ours = tree(project.root)
    project.call("eject")
    project.call("undo")
    assert tree(project.root) == ours
    project.call("eject")
    assert project.read(CODER) == THEIRS


def test_a_refused_eject_goes_on_watching(project):
    project.team().call("watch")
    log = project.read(path := f"{TARGET}/references/build-log.json")
    project.write(path, "{")
    assert refusal(project, "eject").codes == {"build-log-damaged"}
    project.write(path, log)
    save_and_see(project, "Still watched.")


def test_an_eject_without_the_daemon_is_not_redone_by_it(project):
    before = tree(project.team().root)
    project.call("watch")
    assert project.run("eject", "--no-daemon").returncode == 0
    until(lambda: not project.status()["watched"])
    assert tree(project.root) == before
