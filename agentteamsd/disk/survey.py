"""Lists a folder without opening its files, so that one past a limit is refused unread."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from agentteamsd.disk.entry import SCRATCH, unreadable
from agentteamsd.model import limits
from agentteamsd.model.files import File
from agentteamsd.model.finding import Reason, Refusal, error


def is_ignored(name: str) -> bool:
    return name.startswith(SCRATCH) or name == ".git"


def printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


@dataclass
class Survey:
    root: str
    statuses: dict[str, os.stat_result] = field(default_factory=dict)
    unreadable: dict[str, File] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    size: int = 0
    _names: int = 0

    def walk(self, folder: str, depth: int = 0) -> None:
        self.folders.append(folder)
        if depth > limits.FOLDER_DEPTH:
            raise _too_much(folder, f"is nested more than {limits.FOLDER_DEPTH} deep")
        try:
            below = self._scan(folder)
        except OSError as problem:
            cause = f"folder cannot be read ({problem.strerror})"
            place = folder if depth else f"{folder}/*"
            self.unreadable[place] = unreadable(cause, hides_files=True)
            return
        for path in below:
            self.walk(path, depth + 1)

    def _scan(self, folder: str) -> list[str]:
        """Notes the folder's files, and returns its subfolders."""
        descriptor = os.open(f"{self.root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as found:
                wanted = (
                    each for each in found if each.name[0] != "." or not is_ignored(each.name)
                )
                entries = list(islice(wanted, limits.TEAM_FILES + 1 - self._names))
            self._names += len(entries)
            if self._names > limits.TEAM_FILES:
                raise _too_much(self.folders[0], f"holds more than {limits.TEAM_FILES:,} files")
            return self._note(folder, entries)
        finally:
            os.close(descriptor)

    def _note(self, folder: str, entries: list[os.DirEntry[str]]) -> list[str]:
        """Every read passes through this loop once for each file, so it calls little."""
        below, size = [], self.size
        for entry in entries:
            path, is_folder = f"{folder}/{entry.name}", entry.is_dir(follow_symlinks=False)
            if not path.isascii() and (shown := printable(path)) != path:
                self.unreadable[shown] = unreadable("name is not UTF-8", hides_files=is_folder)
            elif is_folder:
                below.append(path)
            else:
                try:
                    status = self.statuses[path] = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                if entry.is_symlink():
                    with suppress(OSError):
                        status = entry.stat()
                if status.st_size <= limits.FILE_BYTES:  # a larger one is never read
                    size += status.st_size
        self.size = size
        if size > limits.TEAM_BYTES:
            raise _too_much(self.folders[0], f"holds over {limits.TEAM_BYTES // limits.MIB} MiB")
        return below


def _too_much(folder: str, what: str) -> Refusal:
    fix = "Keep a team in a folder of its own, or split it."
    return Refusal(Reason.LIMIT, error("too-large", folder, f"This folder {what}.", fix))
