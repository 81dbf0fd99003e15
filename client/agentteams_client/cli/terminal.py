"""Everything that the CLI prints goes through here, so that users' text stays text."""

from __future__ import annotations

import io
import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TextIO

    Span = str | tuple[str, str]  # plain, or (style, text)

STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
# Tabs, and the spaces and joiners of ordinary writing, which `isprintable` turns down.
HARMLESS = "\t\u00a0\u200c\u200d\u202f\u3000"


def printable(text: str) -> str:
    """Spell out controls and invisible characters, which could hide or forge a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in HARMLESS else ascii(c)[1:-1] for c in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def is_interactive(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


class Terminal:
    def __init__(self, stream: TextIO, *, verbose: bool = False) -> None:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
        self.stream = stream
        self.verbose = verbose
        self._colour = is_interactive(stream) and not os.environ.get("NO_COLOR")

    def line(self, *spans: Span) -> None:
        self.stream.write("".join(map(self._paint, spans)) + "\n")

    def json(self, value: object, indent: int | None = 2) -> None:
        self.stream.write(json.dumps(value, indent=indent) + "\n")

    def table(self, rows: Sequence[Sequence[Span]], indent: str = "") -> None:
        """Aligned columns. The last one is left to run on, so it suits free text."""
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = list(row)
            while not _text(cells[-1]):
                cells.pop()
            spans: list[Span] = [indent]
            for cell, width in zip(cells[:-1], widths, strict=False):
                spans += cell, " " * (width - _width(cell) + 2)
            self.line(*spans, cells[-1])

    def diff(self, text: str) -> None:
        lines = text.removesuffix("\n").split("\n")
        if not self._colour:
            self.stream.write("\n".join(map(printable, lines)) + "\n")
            return
        for line in lines:
            style = "bold" if line.startswith(("--- ", "+++ ")) else DIFF_STYLES.get(line[:1])
            self.line((style, line) if style else line)

    def _paint(self, span: Span) -> str:
        text = printable(_text(span))
        if self._colour and isinstance(span, tuple):
            return f"\x1b[{STYLES[span[0]]}m{text}\x1b[0m"
        return text


def _text(span: Span) -> str:
    return span if isinstance(span, str) else span[1]


def _width(span: Span) -> int:
    text = printable(_text(span))
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(2 if east_asian_width(c) in "WF" else 1 for c in text if not combining(c))
