"""Past commits, with a copy of all that each one replaced or removed."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agentteamsd.disk import durable
from agentteamsd.model import limits
from agentteamsd.model.files import Change, File, identity
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.model.value import Value
from agentteamsd.planning.approval import Approval

_RECORD = "commit.json"
_EDITS = "edits"

Approvals = tuple[Approval | None, Approval | None]  # before and after


class Touched(Value, frozen=True, array_like=True):
    """`before` and `after` are identities, or None for no file. `mode` is that of `before`."""

    path: str
    before: str | None
    after: str | None
    mode: int | None


class Commit(Value, frozen=True):
    root: str
    name: str  # of its folder: its number, the bytes kept and a mark if they are the user's work
    files: list[Touched]
    stubs: list[Touched]  # rolled back with the rest, but never undone
    new_folders: list[str]
    approvals: Approvals | None  # if they differ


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

    def keep(self, name: str, changes: Sequence[Change]) -> None:
        kept = {self.backup_path(name, change.path): change for change in changes if change.before}
        for folder in {os.path.dirname(path) for path in kept}:
            os.makedirs(folder, exist_ok=True)
        # Our own output can be rendered again; only the user's work needs a flush.
        for path, change in kept.items():
            assert change.before
            durable.create(path, change.before.content, flush=change.displaces)
        theirs = (Path(path) for path, change in kept.items() if change.displaces)
        for above in {above for path in theirs for above in path.parents}:
            if above.is_relative_to(self._folder):
                durable.flush_folder(above)

    def admit(self, commit: Commit, journal: Path) -> None:
        """Makes a finished commit's journal its record, and drops the oldest commits."""
        if not commit.files:
            journal.unlink()
            return
        (self._folder / commit.name).mkdir(parents=True, exist_ok=True)
        journal.replace(self._record(commit.name))
        self._prune()

    def latest(self) -> Commit | None:
        commits = (durable.load(self._record(name), Commit) for name in reversed(self._names()))
        return next(filter(None, commits), None)

    def before(self, commit: Commit, touched: Touched) -> File | None:
        if touched.before is None:
            return None
        path = self.backup_path(commit.name, touched.path)
        with suppress(FileNotFoundError):
            file = File.of(Path(path).read_bytes())
            if touched.before.startswith("link:"):
                file = File(file.content, file.digest, touched.before.removeprefix("link:"))
            if identity(file) == touched.before:
                return file
        message = f"The backup of {touched.path} is missing or damaged, so nothing was undone."
        fix = "Restore the source as it was, then run `agentteams sync`."
        raise Refusal(Reason.STORAGE, error("backup-damaged", path, message, fix))

    def retire_since(self, first: str) -> None:
        """Takes a commit, and all after it, off the undo stack. Their backups stay."""
        for name in self._names():
            if name >= first:
                self._record(name).unlink(missing_ok=True)

    def discard(self, name: str) -> None:
        shutil.rmtree(self._folder / name, ignore_errors=True)

    def _prune(self) -> None:
        """Commits that hold the user's work are counted apart, so a burst of saves spares them."""
        count, size = {False: 0, True: 0}, {False: 0, True: 0}
        for name in reversed(self._names()):
            edits = name.endswith(_EDITS)
            count[edits] += 1
            size[edits] += int(name.split("-")[1])
            over = count[edits] > limits.BACKUP_COMMITS or size[edits] > limits.BACKUP_BYTES
            if over and count[edits] > 1:
                self.discard(name)

    def _record(self, name: str) -> Path:
        return self._folder / name / _RECORD

    def _names(self) -> list[str]:
        names = os.listdir(self._folder) if self._folder.is_dir() else []
        return sorted(name for name in names if name[:9].isdigit())
