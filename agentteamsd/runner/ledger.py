"""The record of what the runner did: keyed rows, each chained to the one before.

A row is on disk before its action begins. The head names the last row, which exposes truncation.
It is written after that row, so after a crash it may lag, but it never leads.
"""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, BinaryIO, Literal

from agentteamsd.model.finding import Finding, Reason, Refusal, error
from agentteamsd.model.value import Value
from agentteamsd.runner.store import KEY_BYTES, Altered, Store, write_durably

TEXT_CHARACTERS = 300

Row = dict[str, Any]


class Head(Value, frozen=True):
    count: int = 0
    last: str = ""  # the last row's hash
    offset: int = 0  # where that row starts
    version: Literal[1] = 1


class Verdict(Value, frozen=True):
    ok: bool
    rows: int
    findings: list[Finding]


class _Damage(Exception):
    def __init__(self, cause: str, line: int | None = None) -> None:
        self.cause = cause
        self.line = line


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows = store.folder / "ledger.jsonl"
        self._head = store.folder / "ledger.head"

    def begin(self) -> None:
        """Make the key and an empty ledger, unless there has been one. For the writer only."""
        if self._unused():
            self._store.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._store.key = os.urandom(KEY_BYTES)
            write_durably(self._rows, b"")
            write_durably(self._head, self._store.seal("head", Head()))
            write_durably(self._store.key_file, self._store.key)

    def append(self, action: str, agent: str | None, **details: object) -> None:
        """Refuses if the end of the ledger was touched: a new head would hide that."""
        try:
            head = self._read_head()
            with self._open("r+b") as file:
                head, end = self._catch_up(file, head)
                row = {"version": 1, "time": now(), "action": action, "agent": agent}
                row |= {key: _clipped(value) for key, value in details.items()}
                line = self._store.seal("row", {**row, "prev": head.last})
                file.seek(end)
                file.write(line)
                file.truncate()
                os.fsync(file.fileno())
        except _Damage as damage:
            raise Refusal(Reason.RUNNER, self._finding(damage)) from None
        write_durably(self._head, self._store.seal("head", Head(head.count + 1, _hash(line), end)))

    def verify(self) -> Verdict:
        rows = 0
        if self._unused():
            return Verdict(True, rows, [])
        try:
            head = self._read_head()
            with self._open("rb") as file:
                for reached in self._follow(file, Head()):
                    if reached.count == head.count and reached != head:
                        raise _Damage("this row is not the one that its head names", head.count)
                    rows = reached.count
            if rows < head.count:
                raise _Damage(f"it was truncated, and has {rows} of its {head.count} rows")
        except _Damage as damage:
            return Verdict(False, rows, [self._finding(damage)])
        return Verdict(True, rows, [])

    def about(self, sid: str) -> list[Row]:
        """The authentic rows on one piece of staged work, oldest first."""
        mention = f'"sid":"{sid}"'.encode()
        try:
            with self._open("rb") as file:
                return [self._store.unseal("row", line, Row) for line in file if mention in line]
        except (_Damage, Altered):
            return []

    def _unused(self) -> bool:
        return not self._store.key and not (self._rows.exists() and self._rows.stat().st_size)

    def _open(self, mode: Literal["rb", "r+b"]) -> BinaryIO:
        try:
            return self._rows.open(mode)
        except FileNotFoundError:
            raise _Damage("it was removed") from None

    def _read_head(self) -> Head:
        try:
            return self._store.unseal("head", self._head.read_bytes(), Head)
        except (FileNotFoundError, Altered):
            raise _Damage("its head or its key was edited or removed") from None

    def _catch_up(self, file: BinaryIO, head: Head) -> tuple[Head, int]:
        """The true head, and where the next row goes."""
        file.seek(head.offset)
        if head.count and _hash(file.readline()) != head.last:
            raise _Damage("it was edited or truncated")
        end = file.tell()
        for reached in self._follow(file, head):
            head, end = reached, file.tell()
        return head, end

    def _follow(self, file: BinaryIO, head: Head) -> Iterator[Head]:
        """The head after each further row. Half a row at the end is a crash's, and never acted."""
        offset = file.tell()
        while (line := file.readline()).endswith(b"\n"):
            number = head.count + 1
            try:
                row = self._store.unseal("row", line, Row)
            except Altered:
                raise _Damage(f"row {number} was edited", number) from None
            if row["prev"] != head.last:
                raise _Damage(f"rows were removed, repeated or moved at row {number}", number)
            head = Head(number, _hash(line), offset)
            offset += len(line)
            yield head

    def _finding(self, damage: _Damage) -> Finding:
        return error(
            "ledger-damaged",
            str(self._rows),
            f"The runner's ledger is damaged: {damage.cause}.",
            f"Find out what touched it. To start a new one, move {self._store.folder} aside; "
            "that also drops all nonces and staged work.",
            damage.line,
        )


def _hash(line: bytes) -> str:
    return sha256(line).hexdigest()


def _clipped(value: object) -> object:
    if isinstance(value, tuple):
        return [_clipped(item) for item in value]
    return value[:TEXT_CHARACTERS] if isinstance(value, str) else value
