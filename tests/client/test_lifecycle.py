"""How a client finds, starts, replaces and does without the daemon."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from agentteams_client import Client, ClientError, RpcError, Unreachable, connection
from agentteams_client.rendezvous import LOG, SOCKET, VERSION

OLDER_DAEMON = """
import runpy
from agentteams_client import rendezvous
rendezvous.VERSION = "0.0.0"
runpy.run_module("agentteamsd", run_name="__main__")
"""
# What a sandbox's system-call filter does, and where it does it.
SANDBOXED_CLIENT = """
import sys
from agentteams_client.cli import main
def deny(event, _):
    if event == "{event}":
        raise PermissionError(1, "Operation not permitted")
sys.addaudithook(deny)
sys.exit(main())
"""


@pytest.fixture
def user(lone_user):
    return lone_user


def test_status_and_stop_never_start_a_daemon(user):
    assert "not running" in user.cli("daemon", "status", status=3).stderr
    assert user.json("daemon", "stop") == {"stopped": False}
    assert not user.home.exists()


def test_racing_clients_share_one_daemon_and_stop_waits_for_it(user):
    clients = [user.start("agentteams", "daemon", "start", "--json") for _ in range(8)]
    (first,) = {json.loads(client.communicate()[0])["instance"] for client in clients}
    assert user.home.stat().st_mode & 0o777 == 0o700
    assert user.json("daemon", "stop") == {"stopped": True}
    user.cli("daemon", "status", status=3)
    assert user.json("daemon", "start")["instance"] != first


def test_a_killed_daemon_is_replaced(user):
    pid = user.json("daemon", "start")["pid"]
    os.kill(pid, signal.SIGKILL)
    assert (user.home / SOCKET).exists()
    assert user.json("daemon", "start")["pid"] != pid


def test_a_daemon_of_another_version_is_replaced(user):
    with user.start(sys.executable, "-c", OLDER_DAEMON) as older:
        try:
            while older.poll() is None and not answers(user):
                pass
            assert user.json("daemon", "status")["version"] == "0.0.0"
            assert user.json("daemon", "start")["version"] == VERSION
            assert older.wait(timeout=30) == 0
        finally:
            older.kill()


def answers(user):
    try:
        return Client(user.home).daemon_status()
    except Unreachable:
        return None


def test_a_client_left_behind_by_an_upgrade_restarts_the_daemon_only_once(user, monkeypatch):
    monkeypatch.setattr(connection, "VERSION", "0.0.0")
    client = Client(user.home)
    instances = set()
    for _ in range(2):
        with pytest.raises(Unreachable, match="Restart this program"):
            client.status()
        instances.add(client.daemon_status()["instance"])
    assert len(instances) == 1


def test_a_failed_start_gives_the_cause_and_the_log(user):
    user.home.mkdir(mode=0o700)
    (user.home / LOG).mkdir()
    message = user.cli("status", status=3).stderr
    assert "Is a directory" in message
    assert f"The log is {user.home / LOG}" in message


@pytest.mark.parametrize(("home", "cause"), [("x" * 120, "too long"), ("project/brief.json", "")])
def test_an_unusable_home_is_named(user, home, cause):
    env = {**user.env, "AGENTTEAMS_HOME": str(user.root / home)}
    message = user.cli("status", env=env, status=3).stderr
    assert home in message
    assert cause in message


def test_a_home_that_others_can_write_is_refused(user):
    user.home.mkdir()
    user.home.chmod(0o770)
    assert "chmod 700" in user.cli("status", status=3).stderr
    user.home.chmod(0o700)


@pytest.mark.skipif(os.geteuid() != 0, reason="giving a folder away needs root")
def test_another_users_home_is_refused(user):
    user.home.mkdir(mode=0o700)
    os.chown(user.home, 12345, -1)
    assert "belongs to another user" in user.cli("status", status=3).stderr
    os.chown(user.home, 0, -1)


@pytest.mark.parametrize("event", ["socket.__new__", "socket.connect"])
def test_a_client_denied_the_socket_works_alone(user, event):
    user.home.mkdir(mode=0o700)
    sandboxed = [sys.executable, "-c", SANDBOXED_CLIENT.format(event=event)]
    assert "wrote .claude/agents/reviewer.md" in user.run(*sandboxed, "sync").stdout
    assert "sandbox" in user.run(*sandboxed, "watch", status=3).stderr
    assert not (user.home / SOCKET).exists()


def test_code_in_the_project_is_never_run_as_the_daemon(user):
    (user.project / "agentteamsd.py").write_text("raise SystemExit('planted')")
    assert user.json("daemon", "start")["version"] == VERSION


@pytest.mark.parametrize("daemon", [True, False])
def test_the_python_client_works_the_same_either_way(user, daemon):
    with Client(user.home, daemon=daemon) as client:
        team = client.import_(user.project, interop_from=user.agents, framework="claude")
        assert [agent["slug"] for agent in team["agents"]] == ["orchestrator", "reviewer"]
        with pytest.raises(RpcError) as refusal:
            client.sync(user.project, description="missing.json")
        assert refusal.value.findings[0]["path"] == "missing.json"


def test_watching_without_the_daemon_is_refused(user):
    with pytest.raises(ClientError, match="needs the daemon"):
        Client(user.home, daemon=False).watch(user.project)


def test_an_oversized_request_is_a_refusal(user):
    with pytest.raises(RpcError):
        Client(user.home).preview(user.project, path="a.md", text="x" * 17 * 1024 * 1024)


def test_a_second_daemon_leaves_the_first_in_place(daemon):
    first = daemon.call("daemon.status")["pid"]
    subprocess.run([sys.executable, "-m", "agentteamsd"], env=daemon.env, check=True, timeout=30)
    assert daemon.call("daemon.status")["pid"] == first


def test_an_idle_daemon_leaves_only_once_it_watches_nothing(daemon, project):
    project.team().call("watch")
    daemon.stop()
    daemon.start(arguments=["--idle-exit", "0.05"])
    with pytest.raises(subprocess.TimeoutExpired):
        daemon.process.wait(0.3)
    project.call("unwatch")
    assert daemon.process.wait(30) == 0
    assert not daemon.socket.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="being another user needs root")
def test_another_user_is_refused_even_if_the_modes_let_them_in(daemon):
    daemon.home.chmod(0o711)
    daemon.socket.chmod(0o666)
    os.seteuid(12345)
    try:
        with socket.socket(socket.AF_UNIX) as stranger:
            stranger.connect(str(daemon.socket))
            stranger.sendall(b"POST /rpc HTTP/1.0\r\n\r\n")
            assert stranger.recv(100).startswith(b"HTTP/1.0 403")
    finally:
        os.seteuid(0)


def test_a_full_log_is_rotated(user):
    user.home.mkdir(mode=0o700)
    (user.home / LOG).write_text("old\n" * 300_000)
    user.cli("daemon", "start")
    assert "is serving" in (user.home / LOG).read_text()
    assert "old\n" not in (user.home / LOG).read_text()
    assert (user.home / f"{LOG}.1").stat().st_size == 1_200_000
