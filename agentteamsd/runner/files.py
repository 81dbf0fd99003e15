"""A project's files as agents may reach them, with symlinks taken into account."""

import os
import stat
from collections.abc import Iterator
from functools import cached_property
from glob import iglob
from hashlib import sha256

from agentteamsd.model.brief import Brief
from agentteamsd.model.limits import KIB
from agentteamsd.model.paths import is_below
from agentteamsd.model.value import Value
from agentteamsd.policy.runner_paths import (
    glob_matches,
    is_control_plane,
    is_hidden,
    protection,
    segments,
    spelling_problem,
    within,
)
from agentteamsd.runner.refusal import refusal
from agentteamsd.runner.workspace import Workspace

CONTENT_BYTES = 256 * KIB
ABSENT = "absent"


class HashedFile(Value, frozen=True):
    path: str
    exists: bool
    base_sha256: str
    bytes: int
    content: str | None


def base_of(content: bytes | None) -> str:
    return ABSENT if content is None else sha256(content).hexdigest()


class Files:
    """One request's view, under the policy that is approved at that moment."""

    def __init__(self, workspace: Workspace, brief: Brief, brief_path: str) -> None:
        self.root = str(workspace.root)
        self.home = os.path.realpath(workspace.home)
        self.brief = brief
        self.brief_path = brief_path

    @classmethod
    def approved_in(cls, workspace: Workspace) -> "Files":
        approved = workspace.approved()
        if approved is None:
            raise refusal(
                "off",
                f"No orchestrator-only write policy is approved for {workspace.root}.",
                "The user turns it on in the brief, and runs `agentteams sync` from a terminal.",
            )
        return cls(workspace, *approved)

    def inside(self, path: str) -> str | None:
        """`path` from the root with its symlinks resolved; None if that leaves the project."""
        real = os.path.realpath(os.path.join(self.root, path))
        return os.path.relpath(real, self.root) if is_below(real, self.root) else None

    def locate(self, path: str) -> str:
        """Where an agent's `path` really leads."""
        if problem := spelling_problem(path):
            raise refusal(
                "path",
                f"The path {path!r} {problem}, so it could lead outside the project.",
                'Write it from the project\'s root with forward slashes, as in "src/app.py".',
                path,
            )
        real = self.inside(path)
        if real is None:
            raise refusal(
                "path",
                f"{path} leads outside the project through a symlink.",
                "Name a file inside the project.",
                path,
            )
        if spelling_problem(real):
            message = f"{path} is a symlink to an unusable name."
            raise refusal("path", message, "Name another file.", path)
        return real

    def protection(self, path: str) -> str | None:
        """Why no agent may write `path`."""
        if is_below(f"{self.root}/{path}", self.home):
            return "is in the daemon's private folder"
        for real, link in self._aliases.items():
            if within(path, real):
                return f"is protected, because {link} is a symlink to it"
        return protection(path, self.brief, self.brief_path)

    def read(self, real: str) -> bytes | None:
        """The text file at a path that `locate` gave; None if there is none."""
        try:
            with open(real, "rb", opener=self._open) as file:
                if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    problem = "is not a regular file"
                elif len(content := file.read(CONTENT_BYTES + 1)) > CONTENT_BYTES:
                    problem = f"is larger than {CONTENT_BYTES // KIB} KiB"
                else:
                    content.decode()
                    return content
        except FileNotFoundError:
            return None
        except UnicodeDecodeError:
            problem = "is not UTF-8 text"
        except OSError as error:
            problem = f"cannot be read ({error.strerror})"
        fix = "The runner handles text files only. Leave this one to the orchestrator."
        raise refusal("file", f"{real} {problem}.", fix, real)

    def read_hashed(self, path: str) -> HashedFile:
        real = self.locate(path)
        if self._is_hidden(path) or self._is_hidden(real):
            message = f"{path} may hold secrets, so agents cannot read it."
            raise refusal("secret", message, "Do without it.", path)
        content = self.read(real)
        if content is None:
            return HashedFile(path, False, ABSENT, 0, None)
        return HashedFile(path, True, base_of(content), len(content), content.decode())

    @property
    def hidden(self) -> list[str]:
        """The absolute paths that the brief keeps from agents."""
        paths = map(os.path.expanduser, self.brief.protected_read_paths)
        return [os.path.realpath(os.path.join(self.root, path)) for path in paths]

    def hidden_now(self) -> Iterator[str]:
        """`hidden`, and whatever its globs match at this moment."""
        yield from self.hidden
        for pattern in map(os.path.expanduser, self.brief.protected_read_paths):
            matches = iglob(pattern, root_dir=self.root, recursive=True, include_hidden=True)
            yield from (os.path.realpath(os.path.join(self.root, match)) for match in matches)

    def _is_hidden(self, path: str) -> bool:
        absolute = f"{self.root}/{path}"
        return (
            is_hidden(path, self.brief)
            or within(absolute, self.home)
            or any(glob_matches(absolute, hidden) for hidden in self.hidden)
        )

    def _open(self, real: str, flags: int) -> int:
        # A running command could swap a folder for a symlink after `locate`, so follow none.
        *folders, name = real.split("/")
        parent = os.open(self.root, os.O_RDONLY)
        try:
            for folder in folders:
                below = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
                os.close(parent)
                parent = below
            return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        finally:
            os.close(parent)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """Where protected paths really are, when symlinks lead elsewhere in the project."""
        paths = [self.brief_path, *self.brief.protected_paths]
        with os.scandir(self.root) as entries:
            control = [entry.name for entry in entries if is_control_plane(entry.name)]
        paths += [*control, ".github/agents"]
        # Deep enough for a host's settings and agents, without walking its caches.
        for folder in {*control, ".github"} - {".git"}:
            paths += filter(is_control_plane, self._links(folder, depth=2))
        if self.brief.sync:
            paths += [self.brief.sync.source, *self._links(self.brief.sync.source, depth=2)]
        reals = {"/".join(segments(path)): self.inside(path) for path in paths}
        return {real: path for path, real in reals.items() if real and real not in (path, ".")}

    def _links(self, folder: str, depth: int) -> Iterator[str]:
        try:
            entries = list(os.scandir(f"{self.root}/{folder}"))
        except OSError:
            return
        for entry in entries:
            if entry.is_symlink():
                yield f"{folder}/{entry.name}"
            if depth > 1 and entry.is_dir():
                yield from self._links(f"{folder}/{entry.name}", depth - 1)
