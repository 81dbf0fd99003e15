"""Is git in the middle of something? Its half-made work tree is not the user's intent."""

import os
from pathlib import Path

from agentteamsd.model.value import Value

_MARKERS = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "index.lock": "an operation (index.lock exists)",
}


class GitState(Value, frozen=True):
    operation: str | None = None  # the one in progress
    # Differs once git has changed the work tree, however quickly it came and went.
    index_stamp: tuple[int, int] | None = None


def git_state(root: Path) -> GitState:
    if (folder := _git_folder(root)) is None:
        return GitState()
    # The markers first: an operation that ends in between then shows in the stamp.
    found = (what for name, what in _MARKERS.items() if os.path.lexists(f"{folder}/{name}"))
    operation = next(found, None)
    try:
        index = os.stat(f"{folder}/index")
    except OSError:
        return GitState(operation)
    return GitState(operation, (index.st_ino, index.st_ctime_ns))


def _git_folder(root: Path) -> Path | None:
    folder = str(root)
    while not os.path.exists(f"{folder}/.git"):
        if not folder:
            return None
        folder = folder.rpartition("/")[0]
    entry = Path(f"{folder}/.git")
    if entry.is_file():  # a worktree or submodule
        return entry.parent / os.fsdecode(entry.read_bytes()).removeprefix("gitdir:").strip()
    return entry
