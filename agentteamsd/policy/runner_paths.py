"""Which paths agents may write or read, judged by their spelling alone."""

from fnmatch import fnmatchcase
from itertools import pairwise
from unicodedata import normalize

from agentteamsd.model.brief import Brief
from agentteamsd.pinned.readfs import is_secret

# What hosts, git and we ourselves take orders from. A host that starts in a subfolder reads that
# folder's copies, so these count at any depth.
CONTROL_NAMES = (
    *(".git", ".agentteams", ".agentteams-queue", ".agentteams-status", "brief.json"),
    *(".claude", ".codex", ".goose", ".gemini", ".opencode", ".cursor", ".copilot", ".grok"),
    *(".agents", ".vscode", ".mcp.json", "opencode.json", "opencode.jsonc"),
    *("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md"),
    *(".goosehints", ".cursorrules"),
)
# Copilot shares its folder with workflows and issue templates, which an agent may be given.
COPILOT_NAMES = (
    *("agents", "chatmodes", "copilot", "hooks", "instructions", "prompts", "skills"),
    *("copilot-instructions.md", "mcp.json"),
)
LAUNCHERS = "sandbox"  # at the root only
CREDENTIALS = ("~/.ssh", "~/.aws", "~/.gnupg", "~/.kube", "~/.config/gcloud", "~/.azure")


def fold(path: str) -> str:
    """One spelling for all those that some file system takes for the same name."""
    return path.lower() if path.isascii() else normalize("NFC", normalize("NFD", path).casefold())


_CONTROL = frozenset(map(fold, CONTROL_NAMES))


def segments(path: str) -> list[str]:
    return [name for name in path.split("/") if name not in ("", ".")]


def spelling_problem(path: str) -> str | None:
    """Why `path` is no plain way down from the project's root."""
    if path.startswith(("/", "~")):
        return "does not start at the project's root"
    if "\\" in path:
        return "has a backslash"
    if not path.isprintable():
        return "has an invisible character"
    if ".." in path.split("/"):
        return 'has a ".." segment'
    return None


def is_pattern(path: str) -> bool:
    return any(wildcard in path for wildcard in "*?[")


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it, on any file system."""
    above = segments(fold(folder))
    return segments(fold(path))[: len(above)] == above


def is_control_plane(path: str) -> bool:
    names = segments(fold(path))
    return (
        names[:1] == [LAUNCHERS]
        or not _CONTROL.isdisjoint(names)
        or any(parent == ".github" and name in COPILOT_NAMES for parent, name in pairwise(names))
    )


def glob_matches(path: str, glob: str) -> bool:
    """`*` crosses folders, and whatever matches brings its subtree."""
    path, glob = ("/".join(segments(fold(each))) for each in (path, glob))
    return within(path, glob) or fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*")


def in_scope(path: str, scope: str) -> bool:
    """A wildcard stays within a segment and skips dot-names; a final `/` takes the subtree."""
    names, patterns = segments(fold(path)), segments(fold(scope))
    deep_enough = len(names) > len(patterns) if scope.endswith("/") else len(names) == len(patterns)
    return deep_enough and all(map(_segment_matches, names, patterns))


def _segment_matches(name: str, pattern: str) -> bool:
    hidden = name.startswith(".") and not pattern.startswith(".")
    return name == pattern or (not hidden and fnmatchcase(name, pattern))


def is_hidden(path: str, brief: Brief) -> bool:
    """Whether `path` may hold secrets, so that we show it to no agent."""
    return is_secret(path) or any(glob_matches(path, glob) for glob in brief.protected_read_paths)


def protection(path: str, brief: Brief, brief_path: str) -> str | None:
    """Why no agent may write `path`, whatever its scopes."""
    if within(path, brief_path):
        return "is the brief"
    if brief.sync and within(path, brief.sync.source):
        return "is in the team's source folder"
    if is_control_plane(path):
        return "is part of the control plane"
    for glob in brief.protected_paths:
        if glob_matches(path, glob):
            return f'is covered by "{glob}" in protected_paths'
    return None
