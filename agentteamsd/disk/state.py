"""What the daemon remembers, in a folder that no agent can read or write."""

import fcntl
import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from agentteamsd.disk import durable
from agentteamsd.model.files import File, digest_of
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.planning.approval import Approval

_LOCK_WAIT_SECONDS = 60

Undone = set[tuple[str, str | None]]  # each path, with the identity that `undo` took away from it


def check_private(home: Path) -> None:
    """Whoever can write this folder can approve anything."""
    status = home.stat()
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        message = f"{home} belongs to another user, or others can write to it."
        fix = "Run `chmod 700` on it, or set AGENTTEAMS_HOME to a folder of your own."
        raise Refusal(Reason.STORAGE, error("home-not-private", str(home), message, fix))


def watched_projects(home: Path) -> list[str]:
    return durable.load(home / "watched.json", list[str]) or []


def store_watched_projects(home: Path, roots: Iterable[str]) -> None:
    durable.store(home / "watched.json", sorted(roots))


@contextmanager
def project_lock(root: str) -> Iterator[None]:
    """Keeps other processes out. It is on the folder itself, so it needs no file and no shared home."""
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while not _took_lock(descriptor):
            if time.monotonic() > deadline:
                message = "Another process has held this project's lock for a minute."
                fix = "Let it finish, or stop it."
                raise Refusal(Reason.CONFLICT, error("locked", root, message, fix))
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def _took_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class ProjectState:
    def __init__(self, home: Path, root: str) -> None:
        self.folder = home / "projects" / digest_of(os.fsencode(root))[:24]
        self._approval = self.folder / "approval.json"
        self._undone = self.folder / "undone.json"
        self._originals = self.folder / "originals.json"

    def approval(self) -> Approval | None:
        return durable.load(self._approval, Approval)

    def store_approval(self, approval: Approval | None) -> None:
        _store_or_remove(self._approval, approval)

    def undone(self) -> Undone:
        return durable.load(self._undone, Undone) or set()

    def store_undone(self, undone: Undone) -> None:
        _store_or_remove(self._undone, undone)

    def originals(self) -> dict[str, File]:
        stored = durable.load(self._originals, dict[str, bytes]) or {}
        return {path: File.of(content) for path, content in stored.items()}

    def store_originals(self, files: Mapping[str, File]) -> None:
        _store_or_remove(self._originals, {path: file.content for path, file in files.items()})


def _store_or_remove(path: Path, data: object) -> None:
    if data:
        durable.store(path, data)
    elif path.exists():
        path.unlink()
