"""Reads one directory entry, whatever it turns out to be."""

import os
import stat

from agentteamsd.model import limits
from agentteamsd.model.files import File, digest_of

# Our staged files and write probes. No host loads such a name, and no scan lists it.
SCRATCH = (".agentteams-tmp-", ".agentteams-write-probe-")


def unreadable(problem: str, link: str | None = None, *, hides_files: bool = False) -> File:
    return File(b"", f"unreadable: {problem}", link, problem, hides_files)


def read_regular(path: str, status: os.stat_result, folder: int | None = None) -> File:
    """Never opens a FIFO or a device, and never follows a link."""
    if not stat.S_ISREG(status.st_mode):
        return unreadable("is not a regular file")
    if status.st_size > limits.FILE_BYTES:
        return unreadable(f"file is over the limit of {limits.FILE_BYTES // limits.MIB} MiB")
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        with open(descriptor, "rb", buffering=0) as stream:
            content = stream.readall()
    except OSError as problem:
        return unreadable(f"file cannot be read ({problem.strerror})")
    return File(content, digest_of(content))
