"""references/build-log.json: whether a team is under the switch, and which files are ours."""

from typing import Any

import msgspec

from agentteamsd.model import limits
from agentteamsd.model.brief import SWITCH, Brief
from agentteamsd.model.document import merged_text_of
from agentteamsd.model.files import File, Tree
from agentteamsd.model.finding import Finding, Reason, Refusal, error
from agentteamsd.model.value import Value
from agentteamsd.planning.memo import Memo
from agentteamsd.policy.wiring import Entry

PATH = "references/build-log.json"
KEY = "agentteamsd"
VERSION = 1


class Written(Value, frozen=True, gc=False):
    source: str
    origin: str  # the source folder; "" for a page that the policy adds
    sha256: str


class Shared(Value, frozen=True, omit_defaults=True):
    """Our part of a file that is the user's: a fenced block's hash, or settings entries."""

    sha256: str | None = None
    origin: str | None = None
    entries: tuple[Entry, ...] = ()


class Record(Value, frozen=True, omit_defaults=True):
    version: int
    files: dict[str, Written] = {}  # by path below the team's folder
    shared: dict[str, Shared] = {}  # by project path
    scripts: tuple[str, ...] = ()
    policy: Brief | None = None  # the profile and grants that the files were rendered with


class BuildLog(Value, frozen=True):
    path: str
    file: File | None = None
    switch: bool = False
    record: Record = Record(VERSION)
    others: dict[str, Any] = {}  # another generator's keys
    damage: Finding | None = None

    @property
    def policy(self) -> Brief:
        """For a log whose switch is on. Another generator's, or a damaged one, records none."""
        return self.record.policy or Brief(privilege_profile="confined")

    def rewritten(self, record: Record, *, switch: bool) -> File | None:
        if not self.damage and (record, switch) == (self.record, self.switch):
            return self.file
        document = dict(self.others)
        if switch:
            document["write_policy"] = SWITCH
        if record != Record(VERSION):
            document[KEY] = record
        text = msgspec.json.format(msgspec.json.encode(document), indent=2)
        return File.of(text + b"\n") if document else None


class _Versioned(Value, frozen=True):
    version: int


def read_build_log(tree: Tree, folder: str, memo: Memo) -> BuildLog:
    path = f"{folder}/{PATH}"
    if (file := tree.file(path)) is None:
        return BuildLog(path)
    return memo.one(path, (file.digest, len(file.content), file.link), lambda: _parsed(path, file))


def _parsed(path: str, file: File) -> BuildLog:
    """A log that exists but cannot be read fails closed: its switch reads as on."""
    try:
        if file.link:
            raise ValueError("it is a symlink")
        text = merged_text_of(path, file, limits.FILE_BYTES)
        keys = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        ours, policy = keys.pop(KEY, None), keys.pop("write_policy", b"null")
        if ours and (version := msgspec.json.decode(ours, type=_Versioned).version) > VERSION:
            raise _FromTheFuture(version)
        record = msgspec.json.decode(ours, type=Record) if ours else Record(VERSION)
        # A value that we do not know may be a misspelt "on".
        switch = msgspec.json.decode(policy) not in (None, "default")
        others = {key: value.copy() for key, value in keys.items()}
    except _FromTheFuture as newer:
        message = f"This build-log has format {newer}; this release reads format {VERSION}."
        finding = error("build-log-version", path, message, "Upgrade agentteamsd.")
        raise Refusal(Reason.BAD_INPUT, finding) from None
    except (Refusal, ValueError, RecursionError) as problem:
        cause = str(problem).rstrip(".")
        message = f"This build-log cannot be read ({cause}), so the write policy reads as on."
        fix = "Restore it from git, or rebuild it with `agentteams sync --overwrite`."
        return BuildLog(path, file, True, damage=error("build-log-damaged", path, message, fix))
    return BuildLog(path, file, switch, record, others)


class _FromTheFuture(Exception):
    pass
