"""The folders that a command may write, and the guard kept on them while it runs."""

import fcntl
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from typing import IO

from agentteamsd.policy.runner_paths import fold, segments, within
from agentteamsd.runner.desk import Desk
from agentteamsd.runner.files import Files
from agentteamsd.runner.refusal import refusal

PROTECTED_ENTRIES = 1000  # each takes a mount

Identity = tuple[int, str | None]  # inode, and a symlink's target


def checked(desk: Desk, folders: Sequence[str]) -> list[str]:
    roots = ["/".join(segments(folder)) for folder in folders]
    for root in roots:
        if problem := _problem(desk.files, root):
            fix = "Have the orchestrator make it a plain folder, or the user change the brief."
            raise refusal("write-root", f"The command's write folder {root} {problem}.", fix, root)
        refuse_if_in_use(desk, root)
    return roots


def _problem(files: Files, root: str) -> str | None:
    if files.inside(root) != root:
        return "involves a symlink"
    return files.protection(root) if os.path.isdir(f"{files.root}/{root}") else "does not exist"


def occupy(desk: Desk, roots: Sequence[str]) -> ExitStack:
    """Marks the folders as in use, for every process, until the result is closed."""
    with ExitStack() as stack:
        for root in roots:
            fcntl.flock(stack.enter_context(_lock_file(desk, root)), fcntl.LOCK_SH)
        return stack.pop_all()


def refuse_if_in_use(desk: Desk, path: str) -> None:
    """A running command could swap a folder above `path` for a symlink after our checks."""
    for confinement in desk.brief.confined_programs.values():
        for root in confinement.write:
            if within(path, root) and not within(root, path):
                with _lock_file(desk, root) as file:
                    try:
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    except BlockingIOError:
                        message = f"{path} is in {root}, where a command is writing now."
                        raise refusal("busy", message, "Try again when it ends.", path) from None


def _lock_file(desk: Desk, root: str) -> IO[bytes]:
    name = sha256("/".join(segments(fold(root))).encode()).hexdigest()[:16]
    return (desk.store.folder / f"{name}.lock").open("ab")


def protected_in(files: Files, roots: Sequence[str]) -> dict[str, Identity]:
    """The topmost protected paths below the folders."""
    return {path: identity for root in roots for path, identity in _protected(files, root)}


def _protected(files: Files, root: str) -> Iterator[tuple[str, Identity]]:
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            entries = list(os.scandir(f"{files.root}/{folder}"))
        except OSError:
            continue
        for entry in entries:
            path = f"{folder}/{entry.name}"
            if files.protection(path):
                yield path, (entry.inode(), os.readlink(entry) if entry.is_symlink() else None)
            elif entry.is_dir(follow_symlinks=False):
                folders.append(path)


def frozen(files: Files, protected: dict[str, Identity]) -> tuple[str, ...]:
    """What to mount read-only. A mount would follow a symlink, so those are only compared."""
    if len(protected) > PROTECTED_ENTRIES:
        raise refusal(
            "write-root",
            f"The command's write folders hold over {PROTECTED_ENTRIES} protected paths.",
            "The user narrows `write` or protected_paths in the brief.",
        )
    return tuple(f"{files.root}/{path}" for path, (_, link) in protected.items() if link is None)


def quarantine(
    files: Files, roots: Sequence[str], before: dict[str, Identity], folder: Path
) -> list[str]:
    """Move protected names that appeared into `folder`. No mount can forbid a name in advance."""
    after = protected_in(files, roots)
    appeared = sorted(path for path, identity in after.items() if before.get(path) != identity)
    for path in appeared:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(f"{files.root}/{path}", folder / path)
    return [os.fsencode(path).decode(errors="replace") for path in appeared]
