"""What the safety tests share."""

import fcntl
import os
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache

import pytest

from tests.support import Refused, until

SOURCE = ".github/agents"
TARGET = ".claude/agents"
STUBS = [
    f"{TARGET}/references/{name}"
    for name in ("security-approvers.txt", "authorized-managers.txt", "management-authority.json")
]
# Root ignores file modes unless it gives up its capabilities.
UNPRIVILEGED = ("setpriv", "--bounding-set=-all", "--inh-caps=-all") if os.geteuid() == 0 else ()


def tree(root):
    """Every name below `root`, with its content, where it links to, or None for a folder."""
    found = {}
    for path in root.rglob("*"):
        content = None
        if path.is_symlink():
            content = os.readlink(path)
        elif path.is_file():
            content = path.read_bytes()
        found[str(path.relative_to(root))] = content
    return found


def refusal(project, method, **params):
    with pytest.raises(Refused) as caught:
        project.call(method, **params)
    return caught.value


def rendered(project, slug, text):
    until(lambda: text in project.read(f"{TARGET}/{slug}.md"))


def save_and_see(project, body, slug="coder"):
    project.agent(slug, body=body)
    rendered(project, slug, body)


def state_of(project):
    return project.status()["state"]


def state_folder(daemon):
    (folder,) = (daemon.home / "projects").iterdir()
    return folder


def restart(daemon, *wrapper):
    daemon.stop()
    return daemon.start(*wrapper)


@contextmanager
def locked(project):
    """As another process's commit would hold it."""
    holder = os.open(project.root, os.O_RDONLY)
    try:
        fcntl.flock(holder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(holder)


@cache
def _works(*command):
    found = shutil.which(command[0])
    return found and subprocess.run(command, capture_output=True).returncode == 0


def in_namespace(script, *arguments):
    """A wrapper that runs `script` in new user and mount namespaces, and then the command."""
    unshare = ("unshare", "--map-root-user", "--mount")
    if not _works(*unshare, "true"):
        pytest.skip("user namespaces are not available")
    run = f'{script} && shift {len(arguments)} && exec "$@"'
    return (*unshare, "sh", "-c", run, "sh", *map(str, arguments))


@contextmanager
def immutable(path):
    if not shutil.which("chattr") or subprocess.run(["chattr", "+i", path]).returncode:
        pytest.skip("making a file immutable takes root, and a file system that can")
    try:
        yield
    finally:
        subprocess.run(["chattr", "-i", path], check=True)
