"""Looks beyond a team's own files, for `audit` and `launch`."""

import os
import shutil
import sys
from pathlib import Path

from agentteamsd.disk.entry import read_regular
from agentteamsd.model.files import File
from agentteamsd.planning.wiring_check import Surroundings
from agentteamsd.policy.claude_holes import PERSONAL_FILES
from agentteamsd.policy.wiring import Machine

_NOT_SEARCHED = {".git", ".claude", "node_modules", ".venv", "__pycache__"}


def missing_programs(python: str) -> list[str]:
    needed = [python, *(("bwrap", "socat") if sys.platform == "linux" else ())]
    return [program for program in needed if not shutil.which(program)]


def surroundings(machine: Machine, python: str, *, thorough: bool) -> Surroundings:
    """`thorough` also walks the whole project."""
    personal = {name: file for name in PERSONAL_FILES if (file := _personal(name))}
    at_git_root = os.path.lexists(f"{machine.root}/.git")
    nested = _nested_teams(machine.root) if thorough else []
    return Surroundings(machine, personal, missing_programs(python), at_git_root, nested)


def _personal(name: str) -> File | None:
    path = os.path.realpath(os.path.expanduser(name))
    return read_regular(path, os.stat(path)) if os.path.isfile(path) else None


def _nested_teams(root: str) -> list[str]:
    found = []
    for folder, folders, _ in os.walk(root):
        if folder != root and ".claude" in folders and any(Path(folder).glob(".claude/agents/*")):
            relative = os.fsencode(os.path.relpath(folder, root)).decode(errors="backslashreplace")
            found.append(f"{relative}/.claude/agents")
        folders[:] = sorted(set(folders) - _NOT_SEARCHED)
    return found
