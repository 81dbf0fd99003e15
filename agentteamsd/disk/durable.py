"""Writes that outlast a crash, and the versioned records of the state folder."""

import errno
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.model.value import Value

T = TypeVar("T")
VERSION = 1
# Past this many files, one flush of the whole file system is quicker than one for each.
_MANY_FILES = 32


class _Stored(Value, frozen=True):
    version: int
    data: msgspec.Raw


def flush_at_once(count: int) -> bool:
    return count > _MANY_FILES and sys.platform == "linux"


def flush_file_systems(descriptors: Iterable[int]) -> None:
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    for descriptor in {os.fstat(each).st_dev: each for each in descriptors}.values():
        if libc.syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def create(
    name: str, content: bytes, *, folder: int | None = None, mode: int | None = None, flush: bool
) -> None:
    """Fails if anything, even a dangling symlink, has that name."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW
    descriptor = os.open(name, flags, 0o666, dir_fd=folder)
    try:
        if mode is not None:
            os.fchmod(descriptor, mode)
        rest = memoryview(content)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if flush:
            os.fsync(descriptor)
    except OSError:
        os.unlink(name, dir_fd=folder)
        raise
    finally:
        os.close(descriptor)


def flush_open_folder(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as problem:
        if problem.errno != errno.EINVAL:  # the file system has no way to flush a folder
            raise


def flush_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        flush_open_folder(descriptor)
    finally:
        os.close(descriptor)


def make_private(folder: Path) -> None:
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        flush_folder(folder.parent)


def store(path: Path, data: object) -> None:
    make_private(path.parent)
    staged = path.with_suffix(".new")
    staged.unlink(missing_ok=True)
    content = msgspec.json.encode({"version": VERSION, "data": data})
    create(str(staged), content, mode=0o600, flush=True)
    staged.replace(path)
    flush_folder(path.parent)


def remove(path: Path) -> None:
    if path.exists():
        path.unlink()
        flush_folder(path.parent)


def load(path: Path, kind: type[T]) -> T | None:
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
        if stored.version <= VERSION:
            return msgspec.json.decode(stored.data, type=kind)
        message = f"This record has format {stored.version}; this release reads format {VERSION}."
        fix = "Upgrade agentteamsd."
    except (FileNotFoundError, NotADirectoryError):
        return None
    except msgspec.DecodeError as problem:
        message = f"This record is damaged: {problem}."
        fix = "Remove it, then run `agentteams sync`."
    raise Refusal(Reason.STORAGE, error("state-unreadable", str(path), message, fix))
