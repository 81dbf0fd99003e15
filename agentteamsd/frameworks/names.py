"""Slugs: the names that agents have in file names and in each other's lists."""

import posixpath
import re
import unicodedata
from functools import lru_cache
from hashlib import sha256

from agentteamsd.model.limits import TEAM_FILES

_LENGTH = 60  # four bytes each, plus a suffix, fit the 255 that file systems allow
_CLEAN = re.compile(r"[a-z0-9]+(?:[._-][a-z0-9]+)*")
_SEPARATORS = re.compile(r"[._-]{2,}")


@lru_cache(maxsize=TEAM_FILES)
def slug_of(name: str) -> str:
    slug = name.lower()
    if len(slug) <= _LENGTH and _CLEAN.fullmatch(slug):
        return slug
    kept = "".join(
        char if char in "._" or unicodedata.category(char)[0] in "LMN" else "-"
        for char in unicodedata.normalize("NFC", slug)
    )
    slug = _SEPARATORS.sub("-", kept).strip("._-")
    return slug if 0 < len(slug) <= _LENGTH else _distinct(slug, name)


def ascii_name(slug: str) -> str:
    """For hosts that take only lower-case letters, digits, `-` and `_`."""
    if re.fullmatch(r"[a-z0-9_-]+", slug):
        return slug
    letters = unicodedata.normalize("NFKD", slug).encode("ascii", "ignore").decode().lower()
    return _distinct(re.sub(r"[^a-z0-9]+", "-", letters).strip("-"), slug)


def stem_of(path: str, *suffixes: str) -> str:
    name = posixpath.basename(path)
    return next((name[: -len(end)] for end in suffixes if name.endswith(end)), name)


def _distinct(start: str, whole: str) -> str:
    mark = sha256(whole.encode(errors="replace")).hexdigest()[:8]
    return f"{start[: _LENGTH - 9].rstrip('._-') or 'agent'}-{mark}"
