"""Starting, replacing and stopping the daemon."""

import contextlib
import fcntl
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import IO

from agentteams_client.connection import post, see_log
from agentteams_client.errors import NotRunning, OtherVersion, Unreachable
from agentteams_client.rendezvous import LOCK, ON_DEMAND

PATIENCE_SECONDS = 60
POLL_SECONDS = 0.005


def ensure_running(home: str) -> None:
    """Return once a daemon of this version answers."""
    try:
        with _one_starter_at_a_time(home):
            try:
                if _answers(home):
                    return
            except OtherVersion:
                stop(home)
            _start(home)
    except OSError as error:
        raise _cannot_start(home, f"{error.filename or home}: {error.strerror}") from None


def stop(home: str) -> bool:
    """Return once the daemon is gone, with whether there was one."""
    try:
        post(home, "daemon.stop", {}, any_version=True)
    except NotRunning:
        return False
    for _ in _patiently(home, "stop"):
        if not _locked(home):
            break
    return True


def _start(home: str) -> None:
    # A file, since a pipe would break under the daemon when this process ends.
    with tempfile.TemporaryFile() as stderr:
        process = None
        for _ in _patiently(home, "start"):
            if _answers(home):
                return
            if process and process.returncode:
                stderr.seek(0)
                lines = stderr.read().decode(errors="replace").strip().splitlines()
                raise _cannot_start(home, lines[-1] if lines else f"status {process.returncode}")
            # Status 0 means that it lost the lock, perhaps to a daemon on its way out.
            if (process is None or process.returncode == 0) and not _locked(home):
                process = _spawn(home, stderr)
                threading.Thread(target=process.wait, daemon=True).start()


def _spawn(home: str, stderr: IO[bytes]) -> subprocess.Popen[bytes]:
    # Its own session keeps Ctrl-C, which is meant for the client, from reaching it.
    return subprocess.Popen(
        ON_DEMAND,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=stderr,
        cwd="/",
        env={**os.environ, "AGENTTEAMS_HOME": home},
        start_new_session=True,
    )


def _cannot_start(home: str, cause: str) -> Unreachable:
    return Unreachable(f"The daemon could not start: {cause.rstrip('.')}. {see_log(home)}")


def _answers(home: str) -> bool:
    try:
        post(home, "daemon.status", {})
    except NotRunning:
        return False
    return True


def _locked(home: str) -> bool:
    try:
        with open(os.path.join(home, LOCK), "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


@contextlib.contextmanager
def _one_starter_at_a_time(home: str) -> Iterator[None]:
    # The daemon's own lock would pick one winner too, but racing clients would each pay for a
    # start, and one could stop the new daemon that another had just put in place of an old one.
    os.makedirs(home, mode=0o700, exist_ok=True)
    folder = os.open(home, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _patiently(home: str, verb: str) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(POLL_SECONDS)
    raise Unreachable(f"The daemon did not {verb} in {PATIENCE_SECONDS} seconds. {see_log(home)}")
