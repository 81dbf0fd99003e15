"""Finds a write-denied team folder before anything is written to it."""

import errno
import os
import stat
import tempfile

from agentteamsd.disk.entry import SCRATCH
from agentteamsd.model.finding import Finding, error
from agentteamsd.model.paths import REFERENCES
from agentteamsd.policy import control_plane

DENIED = (errno.EROFS, errno.EACCES, errno.EPERM)
# A file's own mode denies nothing: it is replaced by rename.
_FILE_DENIED = (errno.EROFS, errno.EPERM)


def write_denied(path: str, problem: OSError) -> Finding:
    code = errno.errorcode.get(problem.errno or 0, "")
    message = f"Writing here is denied ({code}: {problem.strerror}); nothing was written."
    fix = "Run this outside the host's sandbox, or make the path writable."
    return error("write-denied", path, message, fix)


def probe(root: str, folder: str) -> Finding | None:
    """The first denial. A missing path, or any other error, means that we cannot tell."""
    real_folders = []
    for path in (folder, f"{folder}/{REFERENCES}"):
        if not stat.S_ISDIR(_mode(f"{root}/{path}")):
            break
        real_folders.append(path)
        try:
            # On Linux this file never has a name, so not even a crash leaves it behind.
            tempfile.TemporaryFile(buffering=0, prefix=SCRATCH[1], dir=f"{root}/{path}").close()
        except OSError as problem:
            if problem.errno in DENIED:
                return write_denied(path, problem)
    for relative in control_plane.FILES if len(real_folders) == 2 else ():
        path = f"{folder}/{relative}"
        above = os.path.dirname(path)
        # Opening a FIFO could hang, and what lies behind a link is not the team's.
        if stat.S_ISREG(_mode(f"{root}/{path}")) and stat.S_ISDIR(_mode(f"{root}/{above}")):
            try:
                os.close(os.open(f"{root}/{path}", os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW))
            except OSError as problem:
                if problem.errno in _FILE_DENIED:
                    return write_denied(path, problem)
    return None


def _mode(path: str) -> int:
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0
