"""The one place that changes a project's files: all of a commit or none, even across a crash.

1. A journal in the state folder names every file. From here on a failure means "roll back".
2. Beside each target, under a name that no host loads: its new content, and a link to its old.
3. Each target is rechecked, then replaced by rename.
4. The journal is renamed. That is the commit point; what remains is tidying.
"""

import logging
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agentteamsd.disk import durable
from agentteamsd.disk.entry import SCRATCH, read_regular
from agentteamsd.disk.folders import Folders
from agentteamsd.disk.history import Commit, History, Touched
from agentteamsd.model.files import Change, File, identity
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.planning.approval import Approval

PENDING, COMMITTED = "pending.json", "committed.json"
log = logging.getLogger(__name__)


def commit(
    root: str,
    state: Path,
    changes: Sequence[Change],
    approvals: tuple[Approval | None, Approval | None] | None = None,
) -> str:
    """Returns the commit's name in the history. The caller holds the project's lock."""
    # Removals first: where case is folded, a removed name may be a written one.
    changes = sorted(changes, key=lambda change: change.after is not None)
    history = History(state)
    with Folders(root) as folders:
        journal = Commit(
            root,
            history.next_name(changes),
            [Touched(each.path, identity(each.before), identity(each.after)) for each in changes],
            folders.missing_above(change.path for change in changes if change.after),
            approvals,
        )
        try:
            durable.store(state / PENDING, journal)
            history.keep(journal.name, changes)
            _stage(folders, journal, changes)
            _replace(folders, journal)
            (state / PENDING).replace(state / COMMITTED)
        except (OSError, Refusal):
            _recover_if_possible(state)
            raise
    _recover_if_possible(state)
    return journal.name


def recover(state: Path) -> None:
    """Rolls back a commit that did not reach its commit point, or tidies after one that did."""
    history = History(state)
    if journal := durable.load(state / PENDING, Commit):
        if os.path.isdir(journal.root):
            with Folders(journal.root) as folders:
                _roll_back(folders, journal)
                _remove_scratch(folders, journal, "new", "old")
                folders.remove_if_empty(journal.new_folders)
        history.discard(journal.name)
        (state / PENDING).unlink()
    if journal := durable.load(state / COMMITTED, Commit):
        durable.flush_folder(state)  # the commit point must be on disk before the old files go
        if os.path.isdir(journal.root):
            with Folders(journal.root) as folders:
                _remove_scratch(folders, journal, "old")
                removed = (Path(each.path) for each in journal.files if each.after is None)
                folders.remove_if_empty({str(up) for path in removed for up in path.parents[:-1]})
        (state / COMMITTED).replace(history.record_path(journal.name))
        history.prune()


def _recover_if_possible(state: Path) -> None:
    try:
        recover(state)
    except OSError as problem:
        log.error("The journal in %s stays for the next write to finish: %s", state, problem)


def _scratch(journal: Commit, index: int, kind: str) -> str:
    return f"{SCRATCH[0]}{journal.name[:9]}-{index}.{kind}"


def _stage(folders: Folders, journal: Commit, changes: Sequence[Change]) -> None:
    at_once = durable.flush_at_once(len(changes))
    for index, change in enumerate(changes):
        try:
            folder, name = folders.holding(change.path, create=True)
            mode = None
            if change.before:
                status = os.lstat(name, dir_fd=folder)
                mode = stat.S_IMODE(status.st_mode) if stat.S_ISREG(status.st_mode) else None
                old = _scratch(journal, index, "old")
                try:
                    os.link(name, old, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
                except PermissionError:  # another user's file, or a file system without links
                    _put(old, change.before, folder, mode, flush=not at_once)
            if change.after:
                _put(_scratch(journal, index, "new"), change.after, folder, mode, flush=not at_once)
        except FileNotFoundError:
            raise _changed_meanwhile(change.path) from None
        except OSError as problem:
            raise OSError(problem.errno, problem.strerror, change.path) from None
    if at_once:
        durable.flush_file_systems(folders.all())


def _put(name: str, file: File, folder: int, mode: int | None, *, flush: bool) -> None:
    if file.link:
        os.symlink(file.link, name, dir_fd=folder)
    else:
        durable.create(name, file.content, folder=folder, mode=mode, flush=flush)


def _replace(folders: Folders, journal: Commit) -> None:
    for index, touched in enumerate(journal.files):
        folder, name = folders.holding(touched.path)
        # The queue orders our writes, not the user's. Looking last narrows the window in which
        # a save is lost to microseconds; nothing can close it.
        if _identity_now(folder, name) != touched.before:
            raise _changed_meanwhile(touched.path)
        try:
            if touched.after:
                new = _scratch(journal, index, "new")
                os.rename(new, name, src_dir_fd=folder, dst_dir_fd=folder)
            else:
                os.unlink(name, dir_fd=folder)
        except OSError as problem:
            raise OSError(problem.errno, problem.strerror, touched.path) from None
    for folder in folders.all():
        os.fsync(folder)


def _roll_back(folders: Folders, journal: Commit) -> None:
    for index, touched, folder, name in reversed(list(_reachable(folders, journal))):
        never_placed = _exists(folder, _scratch(journal, index, "new"))
        if never_placed or _identity_now(folder, name) != touched.after:
            continue  # still the old file, or edited since
        old = _scratch(journal, index, "old")
        if touched.before is None:
            os.unlink(name, dir_fd=folder)
        elif _exists(folder, old):
            os.rename(old, name, src_dir_fd=folder, dst_dir_fd=folder)
    for folder in folders.all():
        os.fsync(folder)


def _remove_scratch(folders: Folders, journal: Commit, *kinds: str) -> None:
    for index, touched, folder, _ in _reachable(folders, journal):
        for kind in kinds:
            scratch = _scratch(journal, index, kind)
            # On a read-only mount even unlinking an absent name is an error.
            if (touched.before or kind == "new") and _exists(folder, scratch):
                os.unlink(scratch, dir_fd=folder)


def _reachable(folders: Folders, journal: Commit) -> Iterator[tuple[int, Touched, int, str]]:
    for index, touched in enumerate(journal.files):
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError, Refusal):
            yield index, touched, *folders.holding(touched.path)


def _exists(folder: int, name: str) -> bool:
    try:
        os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return False
    return True


def _identity_now(folder: int, name: str) -> str | None:
    try:
        status = os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None
    if stat.S_ISLNK(status.st_mode):
        return identity(File(b"", "", os.readlink(name, dir_fd=folder)))
    return read_regular(name, status, folder).digest


def _changed_meanwhile(path: str) -> Refusal:
    message = "This file changed while the commit was being prepared, so nothing was written."
    return Refusal(Reason.CONFLICT, error("changed-meanwhile", path, message, "Try again."))
