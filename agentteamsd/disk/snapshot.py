"""The disk as planning sees it. Each path is read once, and remembered while its stat holds."""

import os
import stat
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from agentteamsd.disk.entry import SCRATCH, read_regular, unreadable
from agentteamsd.model import limits
from agentteamsd.model.files import File
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.model.paths import within

Signature = tuple[int, int, int, int]
Cache = dict[str, tuple[Signature | None, File]]

# A file written twice within one tick of its file system's clock keeps its stat, so a stat
# vouches for content only once it is older than a tick.
_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000
_SECOND_NS = 1_000_000_000


@dataclass
class Listing:
    files: dict[str, File] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    size: int = 0


class Snapshot:
    """A `Tree`. It also records what was looked at, which is just what the watcher must follow."""

    def __init__(
        self,
        root: str,
        cache: Cache,
        earlier: Mapping[str, Listing | None] | None = None,
        changed: Collection[str] = (),
    ) -> None:
        """Given `earlier` listings, only the `changed` files in them are looked at again."""
        self.root = root
        self.files: dict[str, File | None] = {}
        self.listings: dict[str, Listing | None] = {}
        self._cache = cache
        self._earlier = dict(earlier or {})
        self._changed = changed
        self._real: dict[str, str | None] = {}

    def file(self, path: str) -> File | None:
        if path not in self.files:
            escapes = not within(path, "..") and self.real_path(os.path.dirname(path)) is None
            found = self._look(path, self.root)
            self.files[path] = _ESCAPES if found and escapes else found
        return self.files[path]

    def folder(self, path: str) -> Mapping[str, File] | None:
        if path not in self.listings:
            earlier = self._earlier.pop(path, None)
            self.listings[path] = (earlier and self._patched(path, earlier)) or self._listed(path)
        listing = self.listings[path]
        return listing.files if listing else None

    def real_path(self, path: str) -> str | None:
        if path not in self._real:
            real = os.path.realpath(f"{self.root}/{path}")
            self._real[path] = (
                os.path.relpath(real, self.root) if _inside(real, self.root) else None
            )
        return self._real[path]

    def is_current(self) -> bool:
        """Whether all that was looked at is still the same."""
        now = Snapshot(self.root, self._cache)
        try:
            return all(now.file(path) == file for path, file in self.files.items()) and all(
                now.folder(path) == (listing and listing.files)
                for path, listing in self.listings.items()
            )
        except Refusal:
            return False

    def _look(self, path: str, bounds: str) -> File | None:
        try:
            return self._entry(path, os.lstat(f"{self.root}/{path}"), bounds)
        except (FileNotFoundError, NotADirectoryError):
            self._cache.pop(path, None)
            return None
        except OSError as problem:
            return unreadable(f"file cannot be read ({problem.strerror})")

    def _entry(self, path: str, status: os.stat_result, bounds: str) -> File:
        signature = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        known = self._cache.get(path)
        if known and known[0] == signature:
            return known[1]
        absolute = f"{self.root}/{path}"
        if stat.S_ISLNK(status.st_mode):
            return self._linked(absolute, bounds)
        tick = _TICK_NS if status.st_ctime_ns % _SECOND_NS else _COARSE_TICK_NS
        settled = status.st_ctime_ns + tick < time.time_ns()
        file = read_regular(absolute, status)
        if known and known[1] == file:
            file = known[1]
        self._cache[path] = (signature if settled and not file.problem else None, file)
        return file

    def _linked(self, absolute: str, bounds: str) -> File:
        link, real = _printable(os.readlink(absolute)), os.path.realpath(absolute)
        # Following it could copy a secret from outside an agent's sandbox to inside it.
        if not (_inside(real, self.root) or _inside(real, bounds)):
            hides = os.path.isdir(real)
            return unreadable("link leads outside the project", link, hides_files=hides)
        try:
            status = os.stat(real)
        except OSError:
            return unreadable("link leads nowhere", link)
        if stat.S_ISDIR(status.st_mode):
            return unreadable("link to a folder is not followed", link, hides_files=True)
        return replace(read_regular(real, status), link=link)

    def _listed(self, path: str) -> Listing | None:
        absolute = f"{self.root}/{path}"
        if not os.path.isdir(absolute):
            return None
        if not within(path, "..") and self.real_path(path) is None:
            return Listing({f"{path}/*": _ESCAPES})
        listing = Listing()
        self._walk(path, listing, os.path.realpath(absolute), depth=0)
        listing.files = dict(sorted(listing.files.items()))
        if len(self._cache) > 2 * limits.TEAM_FILES * len(self.listings) + limits.TEAM_FILES:
            self._cache.clear()  # mostly files that are long gone
        return listing

    def _walk(self, folder: str, listing: Listing, bounds: str, depth: int) -> None:
        if depth > limits.FOLDER_DEPTH:
            raise _too_much(folder, f"is nested more than {limits.FOLDER_DEPTH} deep")
        listing.folders.append(folder)
        try:
            descriptor = os.open(f"{self.root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
        except OSError as problem:
            cause = f"folder cannot be read ({problem.strerror})"
            listing.files[folder if depth else f"{folder}/*"] = unreadable(cause, hides_files=True)
            return
        try:
            for name in os.listdir(descriptor):
                if not (name.startswith(SCRATCH) or name == ".git"):
                    self._add(f"{folder}/{name}", name, descriptor, listing, bounds, depth)
        finally:
            os.close(descriptor)

    def _add(
        self, path: str, name: str, folder: int, listing: Listing, bounds: str, depth: int
    ) -> None:
        try:
            status = os.lstat(name, dir_fd=folder)
            is_folder = stat.S_ISDIR(status.st_mode)
            if not name.isascii() and (shown := _printable(path)) != path:
                listing.files[shown] = unreadable("name is not UTF-8", hides_files=is_folder)
            elif is_folder:
                self._walk(path, listing, bounds, depth + 1)
            else:
                file = listing.files[path] = self._entry(path, status, bounds)
                listing.size += len(file.content)
                if file.link:
                    listing.links.append(path)
        except FileNotFoundError:
            return
        except OSError as problem:
            listing.files[_printable(path)] = unreadable(
                f"file cannot be read ({problem.strerror})"
            )
        if len(listing.files) > limits.TEAM_FILES:
            raise _too_much(listing.folders[0], f"holds more than {limits.TEAM_FILES:,} files")
        if listing.size > limits.TEAM_BYTES:
            raise _too_much(listing.folders[0], f"holds over {limits.TEAM_BYTES // limits.MIB} MiB")

    def _patched(self, folder: str, earlier: Listing) -> Listing | None:
        """`earlier` with saved files read again; None if anything else happened to it."""
        if earlier.links or not earlier.folders:
            return None
        files = dict(earlier.files)
        for path in self._changed:
            if within(path, folder):
                found = self._look(path, self.root) if path in files else None
                if found is None or found.problem or found.link:
                    return None
                files[path] = found
        return Listing(files, earlier.folders)


_ESCAPES = unreadable("lies behind a link that leads outside the project", hides_files=True)


def _inside(path: str, folder: str) -> bool:
    return within(path, folder.rstrip("/"))


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _too_much(folder: str, what: str) -> Refusal:
    fix = "Keep a team in a folder of its own, or split it."
    return Refusal(Reason.LIMIT, error("too-large", folder, f"This folder {what}.", fix))
