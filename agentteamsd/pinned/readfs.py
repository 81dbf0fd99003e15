"""An MCP server on stdio that reads and searches one project, for hosts with no read-only tools.

Installed by agentteams and checked against its hash at every start: an edited copy does not run.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import re
import signal
import stat
import sys
from collections.abc import Iterable, Iterator
from typing import Any

PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
FILE_BYTES = 16 << 20
ANSWER_CHARACTERS = 256 << 10
ANSWER_LINES = 2000
MATCH_CHARACTERS = 500
CALL_SECONDS = 10

SECRET_NAMES = (
    *(".git", ".hg", ".svn", ".bzr", ".jj", ".agentteams", ".agentteams-queue"),
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker"),
    *(".env", ".env.*", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials"),
    *("*.key", "*.pem", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.tfstate"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "credentials*", ".credentials*"),
)
TEMPLATE_NAMES = (".env.example", ".env.sample", ".env.template")
_SECRET = re.compile("|".join(map(fnmatch.translate, SECRET_NAMES)))


def is_secret(path: str) -> bool:
    """Whether a project-relative path is one that no agent may read. The runner asks this too."""
    names = path.casefold().split("/")
    return any(_SECRET.match(name) and name not in TEMPLATE_NAMES for name in names)


class Failure(Exception):
    """Why a call has no result, in words for the model."""


def bounded(lines: Iterable[str], advice: str) -> str:
    kept: list[str] = []
    room = ANSWER_CHARACTERS
    for line in lines:
        if len(kept) == ANSWER_LINES or len(line) > room:
            partial = [] if kept else [line[:room]]
            return "\n".join([*kept, *partial, f"[Cut after line {len(kept) or 1}. {advice}]"])
        kept.append(line)
        room -= len(line) + 1
    return "\n".join(kept)


def glob_matches(path: str, glob: str) -> bool:
    """`*` crosses folders, and a leading part of the path may be left out."""
    glob = glob.replace("**/", "*")
    return fnmatch.fnmatchcase(path, glob) or fnmatch.fnmatchcase(path, f"*/{glob}")


class Reader:
    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)

    def locate(self, path: str) -> str:
        given = os.path.join(self.root, path)
        real = os.path.realpath(given)
        if os.path.commonpath([self.root, real]) != self.root:
            raise Failure(f"{path} is outside the project.")
        if is_secret(self.relative(given)) or is_secret(self.relative(real)):
            raise Failure(f"{path} may hold secrets, so agents cannot read it.")
        return real

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.root)

    def lines(self, path: str) -> list[str]:
        real = self.locate(path)
        status = os.stat(real)
        if not stat.S_ISREG(status.st_mode):
            raise Failure(f"{path} is not a regular file.")
        if status.st_size > FILE_BYTES:
            raise Failure(f"{path} is larger than {FILE_BYTES >> 20} MiB.")
        with open(real, encoding="utf-8-sig", errors="replace") as file:
            text = file.read()
        if "\0" in text:
            raise Failure(f"{path} is not UTF-8 text.")
        return text.removesuffix("\n").split("\n")

    def files(self, path: str, glob: str) -> Iterator[str]:
        start = self.locate(path)
        if not stat.S_ISDIR(os.stat(start).st_mode):
            yield self.relative(start)
        for folder, folders, names in os.walk(start):
            folders[:] = sorted(name for name in folders if not is_secret(name))
            prefix = "" if folder == self.root else self.relative(folder) + "/"
            for name in sorted(names):
                if not is_secret(name) and glob_matches(prefix + name, glob):
                    yield prefix + name

    def read_file(self, path: str, offset: int = 1, limit: int | None = None) -> str:
        """Read a text file: `limit` lines from line `offset`, which counts from 1."""
        return bounded(self.lines(path)[max(offset, 1) - 1 :][:limit], "Go on with `offset`.")

    def list_dir(self, path: str = ".") -> str:
        """List a folder. Names of folders end in a slash."""
        with os.scandir(self.locate(path)) as entries:
            names = [e.name + "/" * e.is_dir() for e in entries if not is_secret(e.name)]
        return bounded(sorted(names), "Use find.")

    def find(self, pattern: str, path: str = ".") -> str:
        """List the files below `path` that match a glob, such as *.py or src/*/test_*."""
        return bounded(self.files(path, pattern), "Narrow the search.") or "No files."

    def grep(self, pattern: str, path: str = ".", glob: str = "*") -> str:
        """Find the lines that match a Python regular expression, in files that match `glob`."""
        matches = self.matches(re.compile(pattern), self.files(path, glob))
        return bounded(matches, "Narrow the search.") or "No matches."

    def matches(self, pattern: re.Pattern[str], paths: Iterable[str]) -> Iterator[str]:
        for path in paths:
            try:
                lines = self.lines(path)
            except (Failure, OSError):
                continue
            for number, line in enumerate(lines, 1):
                if pattern.search(line):
                    yield f"{path}:{number}:{line[:MATCH_CHARACTERS]}"

    def stat(self, path: str) -> str:
        """Give a path's type, size in bytes and time of last change."""
        status = os.stat(self.locate(path))
        kinds = {stat.S_IFREG: "file", stat.S_IFDIR: "directory"}
        kind = kinds.get(stat.S_IFMT(status.st_mode), "other")
        return json.dumps({"type": kind, "size": status.st_size, "mtime": int(status.st_mtime)})


# tool: (required arguments, optional arguments)
TOOLS = {
    "read_file": (["path"], ["offset", "limit"]),
    "list_dir": ([], ["path"]),
    "find": (["pattern"], ["path"]),
    "grep": (["pattern"], ["path", "glob"]),
    "stat": (["path"], []),
}
NUMBERS = ("offset", "limit")


def describe(tool: str) -> dict[str, Any]:
    required, optional = TOOLS[tool]
    types = {
        key: {"type": "integer" if key in NUMBERS else "string"} for key in required + optional
    }
    return {
        "name": tool,
        "description": f"{getattr(Reader, tool).__doc__} Paths start at the project's root.",
        "inputSchema": {"type": "object", "properties": types, "required": required},
        "annotations": {"readOnlyHint": True},
    }


class OutOfTime(Exception):
    """Apart from Failure, which a search takes to be about one file."""


def time_out(*_: object) -> None:
    raise OutOfTime(f"This took over {CALL_SECONDS} s. Narrow the path or simplify the pattern.")


def call(reader: Reader, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    signal.alarm(CALL_SECONDS)
    try:
        if tool not in TOOLS:
            raise Failure(f"There is no tool {tool}. Use one of: {', '.join(TOOLS)}.")
        text, failed = getattr(reader, tool)(**arguments), False
    except (Failure, OutOfTime, OSError) as error:
        text, failed = str(error), True
    except (TypeError, ValueError, OverflowError, RecursionError, re.error) as error:
        text, failed = f"Bad arguments for {tool}: {error}", True
    finally:
        signal.alarm(0)
    # A file name that is not UTF-8 would otherwise make the whole answer invalid.
    text = text.encode(errors="replace").decode()
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def answer(reader: Reader, method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        asked = params.get("protocolVersion")
        result: dict[str, Any] = {
            "protocolVersion": asked if asked in PROTOCOLS else PROTOCOLS[-1],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "agentteams-readfs", "version": "1"},
        }
        return {"result": result}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": [describe(tool) for tool in TOOLS]}}
    if method == "tools/call":
        return {"result": call(reader, params.get("name", ""), params.get("arguments") or {})}
    return {"error": {"code": -32601, "message": "Method not found"}}


def reply(reader: Reader, line: bytes) -> dict[str, Any] | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {"id": None, "error": {"code": -32700, "message": "Parse error"}}
    if not isinstance(message, dict) or not isinstance(message.get("params") or {}, dict):
        return {"id": None, "error": {"code": -32600, "message": "Invalid Request"}}
    if "id" not in message or "method" not in message:
        return None
    return {"id": message["id"], **answer(reader, message["method"], message.get("params") or {})}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", default=".", help="the folder to serve, from the project's root")
    project = os.path.abspath(os.path.join(__file__, "..", "..", ".."))
    reader = Reader(os.path.join(project, parser.parse_args().root))
    signal.signal(signal.SIGALRM, time_out)
    for line in sys.stdin.buffer:
        message = reply(reader, line) if line.strip() else None
        if message:
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


if __name__ == "__main__":
    main()
