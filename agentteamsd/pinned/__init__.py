"""Scripts that we install into projects. They use only the standard library of Python 3.9."""

from functools import cache
from pkgutil import get_data

FOLDER = ".agentteams/bin"
GATE = f"{FOLDER}/agentteams-gate.py"
SHIM = f"{FOLDER}/agentteams-runner-mcp.py"
READER = f"{FOLDER}/goose-readfs-mcp.py"

_SOURCES = {GATE: "gate.py", SHIM: "shim.py", READER: "readfs.py"}
PATHS = frozenset(_SOURCES)


@cache
def script(path: str) -> bytes:
    """The content that belongs at a project's `path`."""
    content = get_data(__name__, _SOURCES[path])
    assert content is not None
    return content
