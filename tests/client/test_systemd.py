import os
import shlex
import socket
from pathlib import Path

import pytest

from agentteams_client.rendezvous import LOG, SOCKET
from tests.client.support import ROOT, SCRIPTS, TIMEOUT, program


@pytest.fixture
def user(lone_user):
    return lone_user


def verify(user, units):
    runtime = user.root / "run"
    runtime.mkdir(mode=0o700)
    # Without the last flag, a misspelt setting is only a warning.
    analyze = [program("systemd-analyze"), "--user", "--man=no", "--recursive-errors=no"]
    user.run(*analyze, "verify", *units, env={**user.env, "XDG_RUNTIME_DIR": str(runtime)})


def setting(unit, name):
    lines = Path(unit).read_text().splitlines()
    return next(line.removeprefix(f"{name}=") for line in lines if line.startswith(f"{name}="))


def test_the_installed_units_are_valid_with_an_awkward_home(user):
    user.env["AGENTTEAMS_HOME"] = str(user.root / "100% mine")
    units = user.json("daemon", "install")["written"]
    assert setting(units[0], "ListenStream") == f"{user.root}/100%% mine/{SOCKET}"
    assert Path(units[0]).parent == user.root / ".config" / "systemd" / "user"
    verify(user, units)


def test_the_shipped_units_are_valid_as_they_are(user):
    (user.root / ".local").mkdir()
    (user.root / ".local" / "bin").symlink_to(SCRIPTS)
    verify(user, sorted((ROOT / "systemd").glob("agentteamsd.*")))


def test_install_replaces_only_its_own_units(user):
    user.cli("daemon", "install")
    service = Path(user.json("daemon", "install")["written"][1])
    service.write_text("[Service]\n")
    assert "--overwrite" in user.cli("daemon", "install", status=1).stderr
    assert service.read_text() == "[Service]\n"
    user.cli("daemon", "install", "--overwrite")
    assert setting(service, "Type") == "notify"


@pytest.mark.parametrize("home", ["a\nExecStartPre=/bin/true", 'a"b'])
def test_a_path_cannot_add_settings(user, home):
    user.env["AGENTTEAMS_HOME"] = str(user.root / home)
    assert "cannot name" in user.cli("daemon", "install", status=1).stderr
    assert not (user.root / ".config").exists()


@pytest.mark.parametrize("its_own", [True, False])
def test_the_log_goes_to_the_journal_only_if_that_is_its_standard_error(user, its_own):
    with (user.root / "journal").open("w+") as journal:
        stream = os.fstat(journal.fileno()) if its_own else user.root.stat()
        env = {**user.env, "JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
        with user.start("agentteamsd", "--idle-exit", "0.01", env=env, stderr=journal):
            pass
        journal.seek(0)
        assert ("is serving" in journal.read()) is its_own
    assert (user.home / LOG).exists() is not its_own


def test_socket_activation_readiness_and_watchdog(user):
    activate = program("systemd-socket-activate")
    socket_unit, service = user.json("daemon", "install")["written"]
    user.home.mkdir(mode=0o700)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(user.root / "notify"))
        manager.settimeout(TIMEOUT)
        environment = [
            *shlex.split(setting(service, "Environment")),
            f"NOTIFY_SOCKET={user.root / 'notify'}",
            "WATCHDOG_USEC=200000",
        ]
        with user.start(
            activate,
            f"--listen={setting(socket_unit, 'ListenStream')}",
            *(f"--setenv={variable}" for variable in environment),
            *shlex.split(setting(service, "ExecStart")),
        ) as daemon:
            try:
                assert "Listening" in daemon.stderr.readline()
                assert user.json("daemon", "status")["pid"] == daemon.pid
                heard = b""
                while b"READY=1" not in heard or heard.count(b"WATCHDOG=1") < 2:
                    heard += manager.recv(4096)
            finally:
                daemon.terminate()
    assert daemon.returncode == 0
    assert (user.home / SOCKET).exists(), "the socket is systemd's, and must outlive the daemon"
