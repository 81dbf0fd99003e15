"""POSIX paths, which are project-relative unless a function says otherwise."""

import posixpath

BRIEF = "brief.json"
REFERENCES = "references"


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return folder in (".", path) or path.startswith(folder + "/")


def is_below(path: str, folder: str) -> bool:
    """As `within`, for normalised absolute paths."""
    return within(path, folder.rstrip("/"))


def overlap(one: str, other: str) -> bool:
    # Folded, because macOS would make one folder of the two.
    one, other = one.casefold(), other.casefold()
    return within(one, other) or within(other, one)


def leaves_project(path: str) -> bool:
    return path.startswith(("/", "~")) or within(posixpath.normpath(path), "..")


def join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))
