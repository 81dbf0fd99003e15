"""An editor's text, and positions in it."""

import re

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec

# Not `splitlines`, which pygls uses: it also breaks at form feeds and U+2028, and editors do not.
LINE_BREAK = re.compile(r"\r\n|\r|\n")


class Buffer:
    """The daemon counts code points; the editor counts in the encoding that it negotiated."""

    def __init__(self, uri: str, path: str, text: str, codec: PositionCodec) -> None:
        self.uri = uri
        self.path = path
        self.lines = LINE_BREAK.split(text)
        self._codec = codec

    def line(self, number: int) -> str:
        return self.lines[number] if number < len(self.lines) else ""

    def position(self, line: int, column: int) -> lsp.Position:
        return lsp.Position(line, self._codec.client_num_units(self.line(line)[:column]))

    def span(self, line: int, start: int, end: int) -> lsp.Range:
        return lsp.Range(self.position(line, start), self.position(line, end))

    def before(self, position: lsp.Position) -> str:
        """The part of its line that is left of an editor's position."""
        line = self.line(position.line)
        on_that_line = lsp.Position(0, position.character)
        return line[: self._codec.position_from_client_units([line], on_that_line).character]
