"""Our block inside a text file that is otherwise the user's."""

from codecs import BOM_UTF8
from itertools import takewhile
from operator import eq

from agentteamsd.model.document import text_of
from agentteamsd.model.files import File
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.model.value import Value


class Fence(Value, frozen=True):
    begin: str
    end: str

    def split(self, path: str, text: str) -> tuple[str, str | None, str]:
        """The text before the block, inside it (None if there is none) and after it."""
        lines = text.split("\n")
        marks = [at for at, line in enumerate(lines) if line.strip() in (self.begin, self.end)]
        if not marks:
            return text, None, ""
        if [lines[at].strip() for at in marks] != [self.begin, self.end]:
            message = "The markers around the generated block do not pair up."
            fix = f"Leave one `{self.begin}` followed by one `{self.end}`, or remove them all."
            raise Refusal(Reason.BAD_INPUT, error("fence-broken", path, message, fix, marks[0] + 1))
        first, last = marks
        before, inside = (
            "".join(f"{x}\n" for x in part) for part in (lines[:first], lines[first + 1 : last])
        )
        return before, inside, "\n".join(lines[last + 1 :])

    def block_of(self, path: str, file: File | None) -> str | None:
        return self.split(path, text_of(path, file))[1] if file else None

    def outside(self, path: str, text: str) -> str:
        before, inside, after = self.split(path, text)
        return text if inside is None else (before + after if after else before.removesuffix("\n"))

    def placed(self, path: str, file: File | None, block: str | None) -> File:
        """The file with this block, or with none; the rest keeps its text."""
        text = text_of(path, file) if file else ""
        before, inside, after = self.split(path, text)
        if block is None:
            text = self.outside(path, text)
        else:
            gap = "\n" if before and inside is None else ""
            text = f"{before}{gap}{self.begin}\n{block}{self.end}\n{after}"
        return saved_like(file, text)


def saved_like(original: File | None, text: str) -> File:
    """`text` with the BOM and line ends that the user's editor gave `original`."""
    content = original.content if original else b""
    if b"\r\n" in content:
        text = _with_line_ends_of(content.decode("utf-8-sig"), text)
    return File.of(text.encode("utf-8-sig" if content.startswith(BOM_UTF8) else "utf-8"))


def _with_line_ends_of(original: str, text: str) -> str:
    """CRLF, but the lines before and after the change keep their own: some files mix both."""
    old, new = original.split("\n")[:-1], text.split("\n")
    last, bare = new.pop(), [line.removesuffix("\r") for line in old]
    head = _alike(bare, new)
    tail = _alike(bare[head:][::-1], new[head:][::-1])
    changed = [f"{line}\r" for line in new[head : len(new) - tail]]
    return "\n".join([*old[:head], *changed, *old[len(old) - tail :], last])


def _alike(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


INSTRUCTIONS = Fence("<!-- agentteamsd:begin -->", "<!-- agentteamsd:end -->")
IGNORES = Fence("# agentteamsd:begin", "# agentteamsd:end")
