"""Which framework a folder of agents is in."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from itertools import islice

from agentteamsd.frameworks import copilot, goose
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.files import File

# Both Copilots share a folder. VS Code's reading of a file includes the CLI's, so it comes first.
_BY_FOLDER = {
    folder: host.framework
    for host in reversed(list(HOSTS.values()))
    for folder in (host.folder, *host.former_folders)
}
_VOTES = 25  # detection runs on every save, so it may not grow with the team
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*---(.*?)\n---", re.DOTALL)
_RECIPE = rb'^(?:instructions|prompt|recipe):|^[ \t]*"instructions": *"'
# What only one host's headers hold, most telling first.
_MARKS = {
    Framework.GEMINI: (
        rb"^(?:kind|max_turns|timeout_mins|mcp_servers):"
        rb"|^tools:[\s\[\"'-]*(?:read_file|grep_search|write_file|run_shell_command)"
    ),
    Framework.OPENCODE: rb"^permissions?:|^mode: *(?:subagent|primary|all)|^tools:\s*\n +\w+:",
    Framework.CURSOR: rb"^(?:readonly|is_background):",
    Framework.CLAUDE: (
        rb"^(?:color|permissionMode|mcpServers|maxTurns|(?:dis)?allowed-?[tT]ools):"
        rb"|^model: *(?:sonnet|opus|haiku)\b"
        rb"|^tools:[\s\[\"'-]*(?:Read|Write|Edit|Grep|Glob|Bash|Web|Task|Agent|mcp__)"
    ),
    Framework.COPILOT_VSCODE: (
        rb"^(?:handoffs|user-invocable|mcp-servers|argument-hint|agents):"
        rb"|^tools:[\s\[\"'-]*(?:read|search|edit|execute|web|codebase)\b"
    ),
}


def detect(folder: str, files: Mapping[str, File]) -> Framework | None:
    """By the folder's own name if a host loads it, or else by what most of its first files hold."""
    parent, name = posixpath.split(posixpath.normpath(folder))
    if usual := _BY_FOLDER.get(f"{posixpath.basename(parent)}/{name}"):
        return usual
    if f"{folder}/team.cai.json" in files:
        return Framework.CAI
    votes = filter(None, (_vote(path, file.content) for path, file in files.items()))
    match Counter(islice(votes, _VOTES)).most_common(2):
        case []:
            return Framework.CLAUDE if _are_plain_agents(files) else None
        case [(_, most), (_, next_most)] if most == next_most:
            return None
        case ranked:
            return ranked[0][0]


def _are_plain_agents(files: Mapping[str, File]) -> bool:
    """Headers that name no tool mean the same to every host."""
    pages = (_HEADER.match(file.content) for path, file in files.items() if path.endswith(".md"))
    headers = [page[1] for page in pages if page]
    names_tools = any(re.search(rb"\ntools:(?! *\[ *\])", header) for header in headers)
    return not names_tools and any(b"\ndescription:" in header for header in headers)


def _vote(path: str, content: bytes) -> Framework | None:
    if path.endswith(copilot.AGENT_SUFFIXES):
        return Framework.COPILOT_VSCODE
    if path.endswith(".toml") and b"developer_instructions" in content:
        return Framework.CODEX
    if path.endswith(goose.SUFFIXES) and re.search(_RECIPE, content, re.MULTILINE):
        return Framework.GOOSE
    if path.endswith(".md") and (header := _HEADER.match(content)):
        for framework, mark in _MARKS.items():
            if re.search(mark, header[1], re.MULTILINE):
                return framework
    return None
