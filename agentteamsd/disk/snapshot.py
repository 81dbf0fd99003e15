"""The disk as planning sees it. Each path is read once, and remembered while its stat holds."""

import os
import stat
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from operator import attrgetter

from msgspec.structs import replace

from agentteamsd.disk.entry import cannot_read, read_regular, unreadable
from agentteamsd.disk.survey import Survey, is_ignored, printable
from agentteamsd.model import limits
from agentteamsd.model.files import File
from agentteamsd.model.finding import Finding, Reason, Refusal
from agentteamsd.model.paths import is_below, within

Signature = tuple[int, int, int, int]
_signature = attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")

# A file written twice within one tick of its file system's clock keeps its stat, so a stat
# vouches for content only once it is older than a tick.
TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000
_SECOND_NS = 1_000_000_000
_SAVING_NS = 100_000_000  # an editor that saves in place empties the file first


@dataclass
class Listing:
    files: dict[str, File] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    size: int = field(default=0, compare=False)
    excess: Finding | None = None  # the limit that it is past; then it holds no files


@dataclass
class Cache:
    """What was read before, by path, with the stats that vouch for it."""

    files: dict[str, tuple[Signature | None, File]] = field(default_factory=dict)
    listings: dict[str, tuple[dict[str, Signature], Listing]] = field(default_factory=dict)

    def keep_only(self, folder: str, paths: Collection[str]) -> None:
        self.listings.pop(folder, None)
        # Other threads use the cache too, hence the copy of its keys.
        for gone in set(self.files).difference(paths):
            if gone.startswith(f"{folder}/"):
                self.files.pop(gone, None)

    def vouches_for(self, signatures: Mapping[str, Signature]) -> bool:
        """False if one is a link, unreadable, or too recently changed."""
        return all(self.files.get(path, (None,))[0] == each for path, each in signatures.items())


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
        self.resolved: dict[str, str | None] = {}
        self.just_emptied: set[str] = set()
        self._cache = cache
        self._read_here: dict[str, Signature] = {}
        self._earlier = dict(earlier or {})
        self._changed = changed

    def file(self, path: str) -> File | None:
        if path not in self.files:
            above = path.rpartition("/")[0]
            escapes = above and not within(path, "..") and self.real_path(above) is None
            found = self._look(path, self.root)
            self.files[path] = _ESCAPES if found and escapes else found
        return self.files[path]

    def folder(self, path: str) -> Mapping[str, File] | None:
        listing = self._listing(path)
        if listing and listing.excess:
            raise Refusal(Reason.LIMIT, listing.excess)
        return listing.files if listing else None

    def real_path(self, path: str) -> str | None:
        if path not in self.resolved:
            real = os.path.realpath(f"{self.root}/{path}")
            inside = is_below(real, self.root)
            self.resolved[path] = (real[len(self.root) :].lstrip("/") or ".") if inside else None
        return self.resolved[path]

    def seen(self, path: str) -> File | None:
        """The file as it was looked at, if it was; this never goes to the disk."""
        listed = (listing.files.get(path) for listing in self.listings.values() if listing)
        return self.files.get(path) or next(filter(None, listed), None)

    def is_current(self) -> bool:
        """Whether all that was looked at is still the same."""
        now = Snapshot(self.root, self._cache)
        return (
            all(now.real_path(path) == real for path, real in self.resolved.items())
            and all(now.file(path) == file for path, file in self.files.items())
            and all(now._listing(path) == listing for path, listing in self.listings.items())
        )

    def _look(self, path: str, bounds: str) -> File | None:
        try:
            return self._entry(path, os.lstat(f"{self.root}/{path}"), bounds)
        except (FileNotFoundError, NotADirectoryError):
            self._cache.files.pop(path, None)
            return None
        except OSError as problem:
            return cannot_read(problem)

    def _entry(self, path: str, status: os.stat_result, bounds: str) -> File:
        signature, known = _signature(status), self._cache.files.get(path)
        if known and signature in (known[0], self._read_here.get(path)):
            return known[1]
        absolute = f"{self.root}/{path}"
        if stat.S_ISLNK(status.st_mode):
            return self._linked(absolute, bounds)
        age = time.time_ns() - status.st_ctime_ns
        settled = age > (TICK_NS if status.st_ctime_ns % _SECOND_NS else _COARSE_TICK_NS)
        file = read_regular(absolute, status)
        if not (file.content or file.problem) and abs(age) < _SAVING_NS:
            self.just_emptied.add(path)
            settled = False
        if known and known[1] == file:
            file = known[1]
        self._read_here[path] = signature
        self._cache.files[path] = (signature if settled else None, file)
        return file

    def _linked(self, absolute: str, bounds: str) -> File:
        link, real = printable(os.readlink(absolute)), os.path.realpath(absolute)
        # Following it could copy a secret from outside an agent's sandbox to inside it.
        if not (is_below(real, self.root) or is_below(real, bounds)):
            hides = os.path.isdir(real)
            return unreadable("link leads outside the project", link, hides_files=hides)
        try:
            status = os.stat(real)
            if stat.S_ISDIR(status.st_mode):
                return unreadable("link to a folder is not followed", link, hides_files=True)
            return replace(read_regular(real, status), link=link)
        except OSError as problem:
            return unreadable(f"link cannot be followed ({problem.strerror})", link)

    def _listing(self, path: str) -> Listing | None:
        if path not in self.listings:
            earlier = self._earlier.pop(path, None)
            self.listings[path] = (earlier and self._patched(path, earlier)) or self._listed(path)
        return self.listings[path]

    def _listed(self, folder: str) -> Listing | None:
        if not os.path.isdir(f"{self.root}/{folder}"):
            self._cache.keep_only(folder, ())
            return None
        if not within(folder, "..") and self.real_path(folder) is None:
            return Listing({f"{folder}/*": _ESCAPES})
        survey = Survey(self.root)
        try:
            survey.walk(folder)
        except Refusal as refusal:
            return Listing(folders=sorted(survey.folders), excess=refusal.findings[0])
        statuses, known = survey.statuses, self._cache.listings.get(folder)
        signatures = dict(zip(statuses, map(_signature, statuses.values()), strict=True))
        unchanged = known and (known[0], known[1].folders) == (signatures, sorted(survey.folders))
        if known and unchanged and not survey.unreadable:
            return known[1]
        listing = self._read(survey, os.path.realpath(f"{self.root}/{folder}"))
        self._cache.keep_only(folder, listing.files)
        if not survey.unreadable and self._cache.vouches_for(signatures):
            self._cache.listings[folder] = signatures, listing
        return listing

    def _read(self, survey: Survey, bounds: str) -> Listing:
        files = dict(survey.unreadable)
        for path, status in survey.statuses.items():
            try:
                files[path] = self._entry(path, status, bounds)
            except FileNotFoundError:
                continue
            except OSError as problem:
                files[path] = cannot_read(problem)
        files = {path: files[path] for path in sorted(files)}
        links = [path for path, file in files.items() if file.link]
        return Listing(files, sorted(survey.folders), links, survey.size)

    def _patched(self, folder: str, earlier: Listing) -> Listing | None:
        """`earlier` with the changed files read again; None if it takes a walk to be sure."""
        if earlier.links or earlier.excess or not earlier.folders:
            return None
        files, size, added = dict(earlier.files), earlier.size, False
        for path in self._changed:
            above, _, name = path.rpartition("/")
            if not within(path, folder) or is_ignored(name):
                continue
            if above not in earlier.folders or path in earlier.folders:
                return None
            before, now = files.get(path), self._look(path, self.root)
            if now and (now.problem or now.link):
                return None
            size += len(now.content if now else b"") - len(before.content if before else b"")
            if now:
                files[path], added = now, added or not before
            elif before:
                del files[path]
        if size > limits.TEAM_BYTES or len(files) + len(earlier.folders) > limits.TEAM_FILES:
            return None
        return Listing(dict(sorted(files.items())) if added else files, earlier.folders, [], size)


_ESCAPES = unreadable("lies behind a link that leads outside the project", hides_files=True)
