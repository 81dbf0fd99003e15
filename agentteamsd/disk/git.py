"""Is git in the middle of something? Its half-made work tree is not the user's intent."""

import os
from pathlib import Path

_MARKERS = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "index.lock": "an operation (index.lock exists)",
}


def operation_in_progress(root: Path) -> str | None:
    folder = _git_folder(root)
    found = (what for name, what in _MARKERS.items() if os.path.lexists(f"{folder}/{name}"))
    return next(found, None) if folder else None


def index_stamp(root: Path) -> tuple[int, int] | None:
    """Differs once git has changed the work tree, however quickly it came and went."""
    folder = _git_folder(root)
    try:
        status = os.stat(f"{folder}/index") if folder else None
    except OSError:
        return None
    return status and (status.st_ino, status.st_ctime_ns)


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
