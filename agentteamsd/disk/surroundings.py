"""Looks beyond a team's own files, for `audit` and `launch`."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from glob import glob
from pathlib import Path

from agentteamsd.disk.entry import cannot_read, read_regular
from agentteamsd.disk.survey import printable
from agentteamsd.model.files import File
from agentteamsd.planning.wiring_check import Surroundings
from agentteamsd.policy.claude_holes import MANAGED_FOLDERS
from agentteamsd.policy.claude_wiring import USER_SETTINGS, USER_STATE
from agentteamsd.policy.wiring import Machine

_MANAGED_FILES = ("managed-settings.json", "managed-settings.d/*.json", "managed-mcp.json")
_NOT_SEARCHED = {".git", ".claude", "node_modules", ".venv", "__pycache__"}


def missing_programs(python: str, path: str | None = None) -> list[str]:
    needed = [python, *(("bwrap", "socat") if sys.platform == "linux" else ())]
    return [program for program in needed if not shutil.which(program, path=path)]


def surroundings(
    machine: Machine, python: str, *, thorough: bool, environment: Mapping[str, str] = os.environ
) -> Surroundings:
    """`thorough` also walks the whole project. `environment` is the one that the host gets."""
    unconfined = dict.fromkeys([python, sys.executable, str(Path(__file__).parents[1])])
    nested = list(_nested(machine.root)) if thorough else []
    return Surroundings(
        machine=machine,
        personal={name: file for name, path in _personal(environment) if (file := _read(path))},
        missing_programs=missing_programs(python, environment.get("PATH")),
        replaceable=[path for path in unconfined if _is_inside(path, machine.root)],
        at_git_root=os.path.lexists(f"{machine.root}/.git"),
        nested_hosts=[folder for folder, name in nested if name == ".claude"],
        nested_repositories=[folder for folder, name in nested if name == ".git"],
    )


def user_settings(environment: Mapping[str, str]) -> str:
    """The name of the user's own settings among `Surroundings.personal`."""
    moved = environment.get("CLAUDE_CONFIG_DIR")
    return f"{moved}/settings.json" if moved else USER_SETTINGS


def _personal(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each file's name for the user, and its path."""
    moved, home = environment.get("CLAUDE_CONFIG_DIR"), environment.get("HOME") or str(Path.home())
    managed = (glob(folder + pattern) for folder in MANAGED_FOLDERS for pattern in _MANAGED_FILES)
    names = [user_settings(environment), f"{moved}/.claude.json" if moved else USER_STATE]
    for name in [*names, *(path for paths in managed for path in sorted(paths))]:
        yield name, home + name[1:] if name.startswith("~/") else name


def _read(path: str) -> File | None:
    real = os.path.realpath(path)
    try:
        return read_regular(real, os.stat(real)) if os.path.isfile(real) else None
    except OSError as problem:
        return cannot_read(problem)


def _is_inside(path: str, root: str) -> bool:
    # A virtual environment's interpreter is a symlink, and the link itself can be replaced.
    return any(place.resolve().is_relative_to(root) for place in (Path(path), Path(path).parent))


def _nested(root: str) -> Iterator[tuple[str, str]]:
    """Each subfolder that has a .claude or a .git of its own, with that name."""
    for folder, folders, files in os.walk(root):
        for name in (".claude", ".git"):
            if folder != root and (name in folders or name in files):
                yield printable(os.path.relpath(folder, root)), name
        folders[:] = sorted(set(folders) - _NOT_SEARCHED)
