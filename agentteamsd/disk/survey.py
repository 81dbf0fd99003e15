"""Lists a folder without opening its files, so that one past a limit is refused unread."""

import os
from contextlib import suppress
from dataclasses import dataclass, field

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
    entries: dict[str, os.stat_result | File] = field(default_factory=dict)  # a File is unreadable
    folders: list[str] = field(default_factory=list)
    _names: int = 0
    _bytes: int = 0

    def walk(self, folder: str, depth: int = 0) -> None:
        self.folders.append(folder)
        if depth > limits.FOLDER_DEPTH:
            raise _too_much(folder, f"is nested more than {limits.FOLDER_DEPTH} deep")
        try:
            below = self._scan(folder)
        except OSError as problem:
            cause = f"folder cannot be read ({problem.strerror})"
            self.entries[folder if depth else f"{folder}/*"] = unreadable(cause, hides_files=True)
            return
        for path in below:
            self.walk(path, depth + 1)

    def _count_bytes(self, size: int) -> None:
        self._bytes += size
        if self._bytes > limits.TEAM_BYTES:
            raise _too_much(self.folders[0], f"holds over {limits.TEAM_BYTES // limits.MIB} MiB")

    def _scan(self, folder: str) -> list[str]:
        """Notes the folder's files, and returns its subfolders."""
        descriptor = os.open(f"{self.root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as found:
                paths = ((f"{folder}/{each.name}", each) for each in found)
                return [path for path, entry in paths if self._leads_on(path, entry)]
        finally:
            os.close(descriptor)

    def _leads_on(self, path: str, entry: os.DirEntry[str]) -> bool:
        """Notes one entry, and says whether it is a folder to walk."""
        if is_ignored(entry.name):
            return False
        self._names += 1
        if self._names > limits.TEAM_FILES:
            raise _too_much(self.folders[0], f"holds more than {limits.TEAM_FILES:,} files")
        is_folder = entry.is_dir(follow_symlinks=False)
        if not path.isascii() and (shown := printable(path)) != path:
            self.entries[shown] = unreadable("name is not UTF-8", hides_files=is_folder)
            return False
        if not is_folder:
            try:
                status = self.entries[path] = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                return False
            if entry.is_symlink():
                with suppress(OSError):
                    status = entry.stat()
            if status.st_size <= limits.FILE_BYTES:  # a larger one is never read
                self._count_bytes(status.st_size)
        return is_folder


def _too_much(folder: str, what: str) -> Refusal:
    fix = "Keep a team in a folder of its own, or split it."
    return Refusal(Reason.LIMIT, error("too-large", folder, f"This folder {what}.", fix))
