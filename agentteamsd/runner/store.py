"""The runner's private folder: a key, and files sealed with it."""

import hmac
import os
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

T = TypeVar("T")

KEY_BYTES = 32
_MAC_OPENS, _MAC_CLOSES = b',"mac":"', b'"}\n'
_MAC_LENGTH = len(_MAC_OPENS) + 64 + len(_MAC_CLOSES)


class Altered(Exception):
    """Not sealed by this key, for this purpose, in a format that we know."""


def write_durably(path: Path, content: bytes) -> None:
    """Only the project's one writer calls this, so one temporary name is enough."""
    temporary = path.with_name(".new")
    with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)


class Store:
    def __init__(self, state: Path) -> None:
        self.folder = state / "runner"
        self.key_file = self.folder / "key"
        try:
            self.key = self.key_file.read_bytes()
        except FileNotFoundError:
            self.key = b""

    def mac(self, purpose: str, content: bytes) -> str:
        return hmac.digest(self.key, purpose.encode() + b"\0" + content, "sha256").hex()

    def seal(self, purpose: str, value: object) -> bytes:
        """One line of JSON, whose last member authenticates the exact bytes of the others."""
        body = msgspec.json.encode(value)[:-1]
        return body + _MAC_OPENS + self.mac(purpose, body).encode() + _MAC_CLOSES

    def unseal(self, purpose: str, line: bytes, kind: type[T]) -> T:
        body = line[:-_MAC_LENGTH]
        expected = _MAC_OPENS + self.mac(purpose, body).encode() + _MAC_CLOSES
        if len(self.key) != KEY_BYTES or not hmac.compare_digest(line[-_MAC_LENGTH:], expected):
            raise Altered
        try:
            return msgspec.json.decode(body + b"}", type=kind)
        except msgspec.DecodeError:
            raise Altered from None


class Records(Generic[T]):
    """A folder of sealed values. A name is part of its seal, so a copied record is void."""

    def __init__(self, store: Store, folder: str, kind: type[T]) -> None:
        self._store = store
        self._folder = store.folder / folder
        self._kind = kind

    def names(self) -> list[str]:
        return [path.stem for path in self._folder.glob("*.json")]

    def get(self, name: str) -> T | None:
        """Raises Altered."""
        try:
            line = self._path(name).read_bytes()
        except FileNotFoundError:
            return None
        return self._store.unseal(self._purpose(name), line, self._kind)

    def intact(self, name: str) -> T | None:
        try:
            return self.get(name)
        except Altered:
            return None

    def put(self, name: str, value: T) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        write_durably(self._path(name), self._store.seal(self._purpose(name), value))

    def remove(self, name: str) -> None:
        self._path(name).unlink()

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.json"

    def _purpose(self, name: str) -> str:
        return f"{self._folder.name}/{name}"
