"""Checking out a branch from before the switch."""

import json
import subprocess

import pytest

from tests.rpc.support import connect
from tests.support import SWITCH

LOCAL = ".claude/settings.local.json"


@pytest.fixture
def repository(project):
    project.team().git("init", "--initial-branch=main")
    for keys in ({}, SWITCH):
        project.brief(**keys)
        project.call("sync")
        project.git("add", "--all")
        project.git("commit", "--message=Render")
    project.git("branch", "old", "HEAD~")
    return project


def gate_status(project):
    """Of the local settings' hook, when a subagent asks for a shell."""
    command = json.loads(project.read(LOCAL))["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    event = b'{"tool_name": "Bash", "agent_id": "a"}'
    return subprocess.run(command, shell=True, cwd=project.root, input=event).returncode


def test_the_local_gate_stands_down_only_where_there_is_no_policy(repository):
    assert gate_status(repository) == 2
    repository.git("checkout", "old")
    assert gate_status(repository) == 0
    repository.git("checkout", "main")
    (repository / ".agentteams/bin/agentteams-gate.py").unlink()
    assert gate_status(repository) == 2


def test_eject_clears_local_settings_that_git_left_behind(repository):
    repository.git("rm", "-r", ".claude", ".agentteams")
    assert repository.call("eject")["removed"] == [LOCAL]


async def test_the_watcher_leaves_the_checkout_alone_and_sync_narrows_it(repository):
    repository.call("watch")
    async with connect(repository.daemon.socket) as socket:
        await socket.call("subscribe", project=str(repository.root))
        repository.git("checkout", "old")
        await socket.event("held")
    status = repository.status()
    assert status["state"] == "held"
    assert [finding["code"] for finding in status["findings"]] == ["checked-out"]
    assert repository.git("status", "--porcelain").stdout == f"?? {LOCAL}\n"
    repository.call("sync")
    assert repository.writers("claude") == {"orchestrator"}
