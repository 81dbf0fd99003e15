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


def _git_folder(root: Path) -> Path | None:
    for folder in (root, *root.parents):
        entry = folder / ".git"
        if os.path.isdir(entry):
            return entry
        if os.path.isfile(entry):  # a worktree or submodule
            return folder / os.fsdecode(entry.read_bytes()).removeprefix("gitdir:").strip()
    return None
