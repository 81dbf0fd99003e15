"""A plan's changes as a unified diff."""

from collections.abc import Iterable
from difflib import unified_diff

from agentteamsd.model.files import Change, File

# difflib is quadratic at worst, so a longer file is shown as replaced whole.
_COMPARED_LINES = 5_000


def unified(changes: Iterable[Change]) -> str:
    return "".join(map(_diff, changes))


def _diff(change: Change) -> str:
    before, after = _text(change.before), _text(change.after)
    removed, added = before.count("\n"), after.count("\n")
    old = f"a/{change.path}" if change.before else "/dev/null"
    new = f"b/{change.path}" if change.after else "/dev/null"
    if before and after and max(removed, added) <= _COMPARED_LINES:
        return "".join(unified_diff(_lines(before), _lines(after), old, new))
    hunk = f"@@ -{int(bool(before))},{removed} +{int(bool(after))},{added} @@\n"
    return f"--- {old}\n+++ {new}\n{hunk}{_marked('-', before)}{_marked('+', after)}"


def _text(file: File | None) -> str:
    """Empty, or ending in a newline."""
    text = file.content.replace(b"\r\n", b"\n").decode(errors="replace") if file else ""
    return text and text.removesuffix("\n") + "\n"


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text[:-1].split("\n")]


def _marked(sign: str, text: str) -> str:
    return text and sign + text[:-1].replace("\n", f"\n{sign}") + "\n"
