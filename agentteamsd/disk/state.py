"""What the daemon remembers, in a folder that no agent can read or write."""

import fcntl
import os
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from agentteamsd.disk import durable
from agentteamsd.model.files import File, digest_of
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.planning.approval import Approval

_LOCK_WAIT_SECONDS = 60
WATCHED = "watched.json"

# The changes that would redo what `undo` took back: a path, and its identity before and after.
Undone = set[tuple[str, str | None, str | None]]


def check_private(home: Path) -> None:
    """Whoever can write this folder can approve anything."""
    status = home.stat()
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        message = f"{home} belongs to another user, or others can write to it."
        fix = "Run `chmod 700` on it, or set AGENTTEAMS_HOME to a folder of your own."
        raise Refusal(Reason.STORAGE, error("home-not-private", str(home), message, fix))


def records_named(home: Path, name: str) -> Iterator[Path]:
    """That record, of every project that has one."""
    return home.glob(f"projects/*/{name}")


@contextmanager
def project_lock(root: str) -> Iterator[None]:
    """Keeps other processes out. It is on the folder itself, so it needs no file or shared home."""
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
        self._root = root
        self._watched = self.folder / WATCHED
        self._approval = self.folder / "approval.json"
        self._undone = self.folder / "undone.json"
        self._originals = self.folder / "originals.json"
        self._returned = self.folder / "returned.json"

    def watched(self) -> bool:
        return self._watched.exists()

    def store_watched(self, watched: bool) -> None:
        _store_or_remove(self._watched, watched and self._root)

    def approval(self) -> Approval | None:
        return durable.load(self._approval, Approval)

    def store_approval(self, approval: Approval | None) -> None:
        _store_or_remove(self._approval, approval)

    def undone(self) -> Undone:
        return durable.load(self._undone, Undone) or set()

    def store_undone(self, undone: Undone) -> None:
        _store_or_remove(self._undone, undone)

    def originals(self) -> dict[str, File]:
        """The user's files as they were before we replaced them, for `eject` to put back."""
        return _load_files(self._originals)

    def store_originals(self, files: Mapping[str, File]) -> None:
        _store_files(self._originals, files)

    def returned(self) -> dict[str, File]:
        """The originals that `eject` has put back, in case it is undone."""
        return _load_files(self._returned)

    def store_returned(self, files: Mapping[str, File]) -> None:
        _store_files(self._returned, files)


def _load_files(record: Path) -> dict[str, File]:
    stored = durable.load(record, dict[str, bytes]) or {}
    return {path: File.of(content) for path, content in stored.items()}


def _store_files(record: Path, files: Mapping[str, File]) -> None:
    _store_or_remove(record, {path: file.content for path, file in files.items()})


def _store_or_remove(record: Path, data: object) -> None:
    if data:
        durable.store(record, data)
    else:
        durable.remove(record)
