"""Reads one directory entry, whatever it turns out to be."""

import os
import stat

from agentteamsd.disk.pacing import give_way
from agentteamsd.model import limits
from agentteamsd.model.files import File, identity

# Our staged files and write probes. No host loads such a name, and no scan lists it.
SCRATCH = (".agentteams-tmp-", ".agentteams-write-probe-")


def unreadable(problem: str, link: str | None = None, *, hides_files: bool = False) -> File:
    return File(b"", f"unreadable: {problem}", link, problem, hides_files)


def cannot_read(problem: OSError) -> File:
    return unreadable(f"file cannot be read ({problem.strerror})")


def status_of(folder: int, name: str) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def identity_of(folder: int, name: str) -> str | None:
    """A failing disk raises: a file that it cannot read just now has not been edited."""
    status = status_of(folder, name)
    if status is None:
        return None
    if stat.S_ISLNK(status.st_mode):
        return identity(File(b"", "", os.readlink(name, dir_fd=folder)))
    try:
        return read_regular(name, status, folder).digest
    except PermissionError as problem:
        return cannot_read(problem).digest


def read_regular(path: str, status: os.stat_result, folder: int | None = None) -> File:
    """Never opens a FIFO or a device, and never follows a link."""
    if not stat.S_ISREG(status.st_mode):
        return unreadable("is not a regular file")
    if status.st_size > limits.FILE_BYTES:
        return _TOO_LARGE
    give_way()
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        content = os.read(descriptor, status.st_size + 1)
        # Any other length means a short read, or a file that is still being written.
        while len(content) != status.st_size and (more := os.read(descriptor, limits.MIB)):
            content += more
            if len(content) > limits.FILE_BYTES:
                return _TOO_LARGE
    finally:
        os.close(descriptor)
    return File.of(content)


_TOO_LARGE = unreadable(f"file is over the limit of {limits.FILE_BYTES // limits.MIB} MiB")
