"""Past commits, with a copy of all that each one replaced or removed."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from agentteamsd.disk import durable
from agentteamsd.model import limits
from agentteamsd.model.files import Change, File
from agentteamsd.model.value import Value
from agentteamsd.planning.approval import Approval

_RECORD = "commit.json"
_EDITS = "edits"


class Touched(Value, frozen=True, array_like=True):
    """`before` and `after` are identities, or None for no file."""

    path: str
    before: str | None
    after: str | None


class Commit(Value, frozen=True):
    root: str
    name: str  # of its folder: the number, the bytes kept and, if it displaced the user's work, a mark
    files: list[Touched]
    new_folders: list[str]
    approvals: tuple[Approval | None, Approval | None] | None  # before and after, if they differ


class History:
    def __init__(self, state: Path) -> None:
        self._folder = state / "history"

    def next_name(self, changes: Sequence[Change]) -> str:
        names = self._names()
        number = int(names[-1].split("-")[0]) + 1 if names else 1
        size = sum(len(change.before.content) for change in changes if change.before)
        mark = f"-{_EDITS}" if any(change.displaces for change in changes) else ""
        return f"{number:09}-{size}{mark}"

    def backup_path(self, name: str, path: str) -> str:
        return f"{self._folder}/{name}/files/{path}"

    def record_path(self, name: str) -> Path:
        return self._folder / name / _RECORD

    def keep(self, name: str, changes: Sequence[Change]) -> None:
        durable.make_private(self._folder / name)
        kept = {self.backup_path(name, change.path): change for change in changes if change.before}
        for folder in {os.path.dirname(path) for path in kept}:
            os.makedirs(folder, 0o700, exist_ok=True)
        for path, change in kept.items():
            assert change.before
            # Our own output can be rendered again; only the user's work needs a flush.
            durable.create(path, change.before.content, flush=change.displaces)

    def latest(self) -> Commit | None:
        commits = (durable.load(self.record_path(name), Commit) for name in reversed(self._names()))
        return next(filter(None, commits), None)

    def before(self, commit: Commit, touched: Touched) -> File | None:
        if touched.before is None:
            return None
        file = File.of(Path(self.backup_path(commit.name, touched.path)).read_bytes())
        link = touched.before.removeprefix("link:")
        return File(file.content, file.digest, link) if link != touched.before else file

    def retire_since(self, first: str) -> None:
        """Takes a commit, and all after it, off the undo stack. Their backups stay."""
        for name in self._names():
            if name >= first:
                self.record_path(name).unlink(missing_ok=True)

    def discard(self, name: str) -> None:
        shutil.rmtree(self._folder / name, ignore_errors=True)

    def prune(self) -> None:
        """Commits that hold the user's work are counted apart, so a burst of saves spares them."""
        count, size = {False: 0, True: 0}, {False: 0, True: 0}
        for name in reversed(self._names()):
            edits = name.endswith(_EDITS)
            count[edits] += 1
            size[edits] += int(name.split("-")[1])
            over = count[edits] > limits.BACKUP_COMMITS or size[edits] > limits.BACKUP_BYTES
            if over and count[edits] > 1:
                self.discard(name)

    def _names(self) -> list[str]:
        names = os.listdir(self._folder) if self._folder.is_dir() else []
        return sorted(name for name in names if name[:9].isdigit())
