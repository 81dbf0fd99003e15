"""What format 1 stored still opens whole, and a later format is refused untouched.

format-1.json is a project and its state folder, as a daemon killed in mid-commit left them. It
stands for what is on users' disks, so it is never regenerated: a new format gets a new file.
"""

import json
from pathlib import Path

import msgspec
import pytest

from agentteamsd.disk import durable
from agentteamsd.disk.history import Commit
from agentteamsd.disk.state import ProjectState, Undone
from agentteamsd.planning.approval import Approval
from agentteamsd.planning.build_log import KEY, Record
from tests.safety.support import TARGET, refusal, tree

FIXTURE = json.loads(Path(__file__).with_name("format-1.json").read_text())
BUILD_LOG = f"{TARGET}/references/build-log.json"
RECORDS = {
    "watched.json": str,
    "approval.json": Approval,
    "undone.json": Undone,
    "originals.json": dict[str, bytes],
    "returned.json": dict[str, bytes],
    "pending.json": Commit,
    "commit.json": Commit,
}


@pytest.fixture
def state(daemon, project):
    """Unpacks the fixture while the daemon is stopped."""
    daemon.stop()
    folder = ProjectState(daemon.home, str(project.root)).folder
    for root, files in ((project.root, FIXTURE["project"]), (folder, FIXTURE["state"])):
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text.replace("$PROJECT", str(project.root)))
    project.write(".git/MERGE_HEAD", "")  # the watcher waits, and leaves the test the first word
    return folder


def holds(opened, stored):
    """Whether nothing was dropped. Later releases may add keys, and a set has no order."""
    if isinstance(stored, dict):
        return all(key in opened and holds(opened[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        kept = (any(holds(candidate, item) for candidate in opened) for item in stored)
        return isinstance(opened, list) and len(opened) == len(stored) and all(kept)
    return opened == stored


def as_json(value):
    return json.loads(msgspec.json.encode(value))


@pytest.mark.parametrize("name", RECORDS)
def test_a_state_record_loses_nothing(tmp_path, name):
    (text,) = (text for path, text in FIXTURE["state"].items() if Path(path).name == name)
    (tmp_path / name).write_text(text)
    assert holds(as_json(durable.load(tmp_path / name, RECORDS[name])), json.loads(text)["data"])


def test_the_build_log_loses_nothing():
    stored = json.loads(FIXTURE["project"][BUILD_LOG])[KEY]
    assert holds(as_json(msgspec.convert(stored, Record)), stored)


def test_the_daemon_carries_on_from_format_1(daemon, project, state):
    coder = f"{TARGET}/coder.md"
    assert "Three." in project.read(coder)
    daemon.start()
    assert daemon.call("daemon.status")["watching"] == [str(project.root)]
    assert "Two." in project.read(coder)  # the journal was rolled back
    project.call("undo")
    assert "One." in project.read(coder)

    project.brief()
    synced = project.call("sync")
    assert synced["held"]  # the approval keeps the switch on
    assert synced["teams"]["claude"]["conflicts"] == []  # the build-log says which files are ours
    assert "Three." in project.read(coder)

    project.call("eject")
    assert "The user's own." in project.read(coder)
    settings = json.loads(project.read(".claude/settings.json"))
    assert settings == {"model": "opus", "sandbox": {"enabled": False}}
    assert not (project / "CLAUDE.md").exists()


@pytest.mark.parametrize("record", ["pending.json", "approval.json", BUILD_LOG])
def test_a_later_format_is_refused_and_left_alone(daemon, project, state, record):
    if record != "pending.json":
        (state / "pending.json").unlink()
    path = project / record if record == BUILD_LOG else state / record
    document = json.loads(path.read_text())
    document.get(KEY, document)["version"] = 2
    path.write_text(json.dumps(document))
    before = tree(project.root), tree(state)
    daemon.start()
    assert "has format 2" in refusal(project, "sync", overwrite=True).message
    assert (tree(project.root), tree(state)) == before
