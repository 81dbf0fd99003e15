"""A plan's changes as a unified diff."""

from collections.abc import Iterable
from difflib import unified_diff

from agentteamsd.model.files import Change, File

# difflib is quadratic at worst, so a longer file is shown as replaced whole.
_COMPARED_LINES = 5_000


def unified(changes: Iterable[Change]) -> str:
    return "".join(line for change in changes for line in _diff(change))


def _diff(change: Change) -> Iterable[str]:
    before, after = _lines(change.before), _lines(change.after)
    old = f"a/{change.path}" if change.before else "/dev/null"
    new = f"b/{change.path}" if change.after else "/dev/null"
    if before and after and max(len(before), len(after)) <= _COMPARED_LINES:
        return unified_diff(before, after, old, new)
    hunk = f"@@ -{int(bool(before))},{len(before)} +{int(bool(after))},{len(after)} @@\n"
    removed, added = (f"-{line}" for line in before), (f"+{line}" for line in after)
    return [f"--- {old}\n+++ {new}\n{hunk}", *removed, *added]


def _lines(file: File | None) -> list[str]:
    text = file.content.decode(errors="replace").replace("\r\n", "\n") if file else ""
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []
