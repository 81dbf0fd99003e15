"""The one place that changes a project's files: all of a commit or none, even across a crash.

1. A journal in the state folder names every file. From here on a failure means "roll back".
2. Beside each target, under a name that no host loads: its new content, and a link to its old.
3. Each target is rechecked, then replaced by rename. Stubs are created where nothing is.
4. The journal is renamed. That is the commit point; what remains is tidying.
"""

import errno
import logging
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from agentteamsd.disk import durable
from agentteamsd.disk.entry import SCRATCH, identity_of, status_of
from agentteamsd.disk.folders import Folders
from agentteamsd.disk.history import Approvals, Commit, History, Touched
from agentteamsd.disk.pacing import give_way
from agentteamsd.model.files import Change, File, digest_of, identity
from agentteamsd.model.finding import Reason, Refusal, error

PENDING, COMMITTED = "pending.json", "committed.json"
# Another user's file, or a file system without hard links.
_CANNOT_LINK = (errno.EPERM, errno.EMLINK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
_STUB_MODE = 0o644
log = logging.getLogger(__name__)


def commit(
    root: str,
    state: Path,
    changes: Sequence[Change],
    stubs: Sequence[Change] = (),
    approvals: Approvals | None = None,
) -> str:
    """Returns the commit's name in the history. The caller holds the project's lock."""
    # Removals first: where case is folded, a removed name may be a written one.
    changes = sorted(changes, key=lambda change: change.after is not None)
    history = History(state)
    with Folders(root) as folders:
        missing = folders.missing_above(each.path for each in (*changes, *stubs) if each.after)
        journal = Commit(
            root,
            history.next_name(changes),
            [_touched(folders, change, missing) for change in changes],
            [_touched(folders, stub, missing) for stub in stubs],
            sorted(missing),
            approvals,
        )
        try:
            durable.store(state / PENDING, journal)
            history.keep(journal.name, changes)
            _stage(folders, journal, changes)
            _replace(folders, journal)
            _create_stubs(folders, stubs)
            folders.flush()
            (state / PENDING).replace(state / COMMITTED)
        except BaseException:
            with _or_later(state):
                recover(state)
            raise
        with _or_later(state):
            _tidy(folders, state, journal)
    return journal.name


def recover(state: Path) -> None:
    """Rolls back a commit that did not reach its commit point, or tidies after one that did."""
    if journal := durable.load(state / PENDING, Commit):
        with Folders(journal.root) as folders:
            _roll_back(folders, state, journal)
    if journal := durable.load(state / COMMITTED, Commit):
        with Folders(journal.root) as folders:
            _tidy(folders, state, journal)


@contextmanager
def _or_later(state: Path) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        log.error("The journal in %s stays for the next write to finish: %s", state, problem)


@contextmanager
def _working_on(path: str) -> Iterator[None]:
    """An error names the user's file, not our scratch copy of it."""
    give_way()
    try:
        yield
    except FileNotFoundError:
        raise _changed_meanwhile(path) from None
    except OSError as problem:
        raise OSError(problem.errno, problem.strerror, path) from None


def _touched(folders: Folders, change: Change, missing: set[str]) -> Touched:
    mode = None if change.path.rpartition("/")[0] in missing else _mode_of(folders, change.path)
    return Touched(change.path, identity(change.before), identity(change.after), mode)


def _mode_of(folders: Folders, path: str) -> int | None:
    """It opens the folder, so one that is out of bounds or unreadable fails before the journal."""
    status = None
    with _working_on(path), suppress(FileNotFoundError):
        status = status_of(*folders.holding(path))
    if status and stat.S_ISDIR(status.st_mode):
        message = "A folder has the name of this file, so nothing was written."
        raise Refusal(Reason.CONFLICT, error("in-the-way", path, message, "Move it away."))
    return stat.S_IMODE(status.st_mode) if status and stat.S_ISREG(status.st_mode) else None


def _scratch(journal: Commit, index: int, kind: str) -> str:
    return f"{SCRATCH[0]}{journal.name[:9]}-{index}.{kind}"


def _stage(folders: Folders, journal: Commit, changes: Sequence[Change]) -> None:
    flush = not durable.flush_at_once(len(changes))
    for index, (change, touched) in enumerate(zip(changes, journal.files, strict=True)):
        old, new = _scratch(journal, index, "old"), _scratch(journal, index, "new")
        with _working_on(change.path):
            folder, name = folders.holding(change.path, create=bool(change.after))
            if change.before and not _linked(folder, name, old):
                _put(old, change.before, folder, touched.mode, flush=flush)
            if change.after:
                mode = touched.mode if change.mode is None else change.mode
                _put(new, change.after, folder, mode, flush=flush)
    if not flush:
        folders.flush_file_systems()


def _linked(folder: int, name: str, link: str) -> bool:
    try:
        os.link(name, link, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
    except OSError as problem:
        if problem.errno in _CANNOT_LINK:
            return False
        raise
    return True


def _put(name: str, file: File, folder: int, mode: int | None, *, flush: bool) -> None:
    if file.link:
        os.symlink(file.link, name, dir_fd=folder)
    else:
        durable.create(name, file.content, folder=folder, mode=mode, flush=flush)


def _replace(folders: Folders, journal: Commit) -> None:
    for index, touched in enumerate(journal.files):
        with _working_on(touched.path):
            folder, name = folders.holding(touched.path)
            # The queue orders our writes, not the user's. Looking last narrows the window in
            # which a save is lost to the time of one read; nothing can close it.
            if identity_of(folder, name) != touched.before:
                raise _changed_meanwhile(touched.path)
            if touched.after:
                new = _scratch(journal, index, "new")
                os.rename(new, name, src_dir_fd=folder, dst_dir_fd=folder)
            else:
                os.unlink(name, dir_fd=folder)


def _create_stubs(folders: Folders, stubs: Sequence[Change]) -> None:
    for stub in stubs:
        assert stub.after
        with _working_on(stub.path), suppress(FileExistsError):
            folder, name = folders.holding(stub.path, create=True)
            durable.create(name, stub.after.content, folder=folder, mode=_STUB_MODE, flush=True)


def _roll_back(folders: Folders, state: Path, journal: Commit) -> None:
    for _, stub, folder, name in _reachable(folders, journal.stubs):
        if stub.mode is None and identity_of(folder, name) in (stub.after, digest_of(b"")):
            os.unlink(name, dir_fd=folder)
    files, edited_since = _reachable(folders, journal.files), False
    for index, touched, folder, name in reversed(files):
        if status_of(folder, _scratch(journal, index, "new")):
            continue  # it was never put in place
        old, now = _scratch(journal, index, "old"), identity_of(folder, name)
        if now != touched.after:
            edited_since |= now != touched.before
        elif touched.before is None:
            os.unlink(name, dir_fd=folder)
        elif status_of(folder, old):
            os.rename(old, name, src_dir_fd=folder, dst_dir_fd=folder)
    folders.flush()
    for index, _, folder, _ in files:
        _remove(folder, _scratch(journal, index, "new"))
        _remove(folder, _scratch(journal, index, "old"))
    folders.remove_if_empty(journal.new_folders)
    if not edited_since:  # otherwise it may hold the only copy of a file
        History(state).discard(journal.name)
    (state / PENDING).unlink()


def _tidy(folders: Folders, state: Path, journal: Commit) -> None:
    durable.flush_folder(state)  # the commit point must be on disk before the old files go
    for index, touched, folder, _ in _reachable(folders, journal.files):
        if touched.before:
            _remove(folder, _scratch(journal, index, "old"))
    removed = (Path(touched.path) for touched in journal.files if touched.after is None)
    folders.remove_if_empty({str(above) for path in removed for above in path.parents[:-1]})
    History(state).admit(journal, state / COMMITTED)


def _reachable(folders: Folders, files: list[Touched]) -> list[tuple[int, Touched, int, str]]:
    """Each file whose folder is still there, with its index, that folder and its name."""
    found = []
    for index, touched in enumerate(files):
        with suppress(FileNotFoundError, NotADirectoryError, Refusal):
            found.append((index, touched, *folders.holding(touched.path)))
    return found


def _remove(folder: int, name: str) -> None:
    if status_of(folder, name):  # on a read-only mount even unlinking an absent name is an error
        os.unlink(name, dir_fd=folder)


def _changed_meanwhile(path: str) -> Refusal:
    message = "This file changed while the commit was being prepared, so nothing was written."
    return Refusal(Reason.CONFLICT, error("changed-meanwhile", path, message, "Try again."))
