"""Decoding the text and JSON files that people edit, with errors that name the place."""

import json
import re
from typing import Any

from agentteamsd.model import limits
from agentteamsd.model.files import File
from agentteamsd.model.finding import Reason, Refusal, error

_FENCE = re.compile(r"^ {0,3}(?:```|~~~).*$", re.MULTILINE)


def text_of(path: str, file: File, limit: int = limits.AGENT_FILE_BYTES) -> str:
    """A file's text, or a refusal that says why there is none."""
    if file.problem:
        fix = "Make it a regular, readable file inside the project, or remove it."
        raise Refusal(Reason.BAD_INPUT, error("unreadable", path, f"This {file.problem}.", fix))
    if len(file.content) > limit:
        message = f"This file is over the limit of {limit // limits.MIB} MiB."
        raise Refusal(Reason.LIMIT, error("too-large", path, message, "Shorten or split it."))
    try:
        return file.text()
    except UnicodeDecodeError as problem:
        line = file.content.count(b"\n", 0, problem.start) + 1
        finding = error("not-utf8", path, "This file is not UTF-8.", "Save it as UTF-8.", line)
        raise Refusal(Reason.BAD_INPUT, finding) from None


def merged_text_of(path: str, file: File, limit: int = limits.AGENT_FILE_BYTES) -> str:
    """As `text_of`, refusing a file that git has left in conflict."""
    text = text_of(path, file, limit)
    if "<<<<<<< " in text and "\n>>>>>>> " in text:
        # A lesson on merging quotes the markers in a code block, under an invented branch name.
        # Git's own may land in one too, but then the file does not say what they are.
        quoted = re.search("merge conflict|conflict marker", text, re.IGNORECASE)
        for line, content in lines_outside_code(text) if quoted else enumerate(text.split("\n"), 1):
            if content.startswith("<<<<<<< "):
                message = "This file holds merge markers."
                finding = error("merge-markers", path, message, "Finish the merge.", line)
                raise Refusal(Reason.BAD_INPUT, finding)
    return text


def lines_outside_code(text: str) -> list[tuple[int, str]]:
    """Numbered lines of Markdown, less closed code blocks."""
    lines = list(enumerate(text.split("\n"), 1))
    outside: list[tuple[int, str]] = []
    opened: int | None = None
    for number, line in lines:
        if _FENCE.match(line):
            opened = None if opened else number
        elif not opened:
            outside.append((number, line))
    return outside + lines[opened:] if opened else outside


def json_object(path: str, text: str) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in pairs:
            if key in mapping:
                raise refusal(f'The key "{key}" appears twice.', "Keep one.", line_of(text, key))
            mapping[key] = value
        return mapping

    def refusal(message: str, fix: str, line: int | None = None) -> Refusal:
        return Refusal(Reason.BAD_INPUT, error("bad-json", path, message, fix, line))

    too_deep = refusal(f"This nests deeper than {limits.NESTING_DEPTH} levels.", "Flatten it.")
    try:
        document = json.loads(text, object_pairs_hook=without_repeats)
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except json.JSONDecodeError as problem:
        message = f"This is not valid JSON: {problem.msg} (column {problem.colno})."
        fix = "Correct it; JSON allows no comments and no trailing commas."
        raise refusal(message, fix, problem.lineno) from None
    except ValueError:
        message = "This holds a number or a \\u escape that JSON cannot carry."
        raise refusal(message, "Remove it.") from None
    except RecursionError:
        raise too_deep from None
    if not isinstance(document, dict):
        raise refusal("This is not a JSON object.", "Put its keys between { and }.", 1)
    if depth_of(document) > limits.NESTING_DEPTH:
        raise too_deep
    return document


def line_of(text: str, key: str) -> int | None:
    found = re.search(rf'"{re.escape(key)}"\s*:', text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def depth_of(document: object) -> int:
    depth, level = 0, [document]
    while level := [
        child
        for node in level
        if isinstance(node, dict | list)
        for child in (node.values() if isinstance(node, dict) else node)
    ]:
        depth += 1
    return depth
