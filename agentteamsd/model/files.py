"""Files as values, and the read-only view of a project that planning works from."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Protocol

from agentteamsd.model.value import Value


def digest_of(content: bytes) -> str:
    """The hash that decides ownership. A CRLF checkout is not an edit."""
    return sha256(content.replace(b"\r\n", b"\n") if b"\r" in content else content).hexdigest()


class File(Value, frozen=True):
    content: bytes
    digest: str
    link: str | None = None  # where it points, if it is a symlink
    problem: str | None = None  # why it cannot be read: unreadable is not absent
    hides_files: bool = False  # it stands for a folder that was not listed

    @classmethod
    def of(cls, content: bytes) -> "File":
        return cls(content, digest_of(content))

    def text(self) -> str:
        """Without a BOM and with LF line ends. Raises UnicodeDecodeError."""
        text = self.content.decode("utf-8-sig")
        return text.replace("\r\n", "\n") if b"\r" in self.content else text


def identity(file: File | None) -> str | None:
    """What to compare. A symlink is never our file, whatever it leads to."""
    if file is None:
        return None
    return f"link:{file.link}" if file.link else file.digest


class Tree(Protocol):
    """A project's files, by project-relative POSIX path."""

    def file(self, path: str) -> File | None: ...

    def folder(self, path: str) -> Mapping[str, File] | None:
        """Every file below `path`, sorted; None if there is no such folder."""

    def real_path(self, path: str) -> str | None:
        """`path` with its symlinks resolved; None if that leaves the project."""


class Change(Value, frozen=True):
    """One file to write or, with no `after`, to remove. `before` is what planning saw."""

    path: str
    before: File | None
    after: File | None
    displaces: bool = False  # `before` is the user's work, not our own output
    mode: int | None = None  # permission bits; None keeps those of `before`
