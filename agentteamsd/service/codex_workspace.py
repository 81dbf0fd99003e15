"""What a Codex orchestrator can write, and how our own files and programs stay out of that."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import agentteamsd
from agentteamsd.model.agent import Framework
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.model.paths import is_below
from agentteamsd.planning.approval import Approval
from agentteamsd.planning.plan import usual_target
from agentteamsd.planning.shared import guarded_inputs
from agentteamsd.policy.codex_commands import Access
from agentteamsd.policy.codex_wiring import CONFIG
from agentteamsd.policy.runner_paths import is_pattern
from agentteamsd.runner.codex_session import Session, outermost, unreadable_paths
from agentteamsd.service.project import Project

_KEPT_BY_CODEX = (".git", ".agents", ".aws")
_CLAUDES_WIRING = (".claude", ".mcp.json")


class Writable:
    """The folders that Codex's `:workspace` profile opens."""

    def __init__(self, root: str, environment: Mapping[str, str]) -> None:
        self.root = root
        scratch = filter(os.path.isabs, ["/tmp", environment.get("TMPDIR", "")])
        self.folders = [root, *map(os.path.realpath, scratch)]

    def holds(self, real: str) -> bool:
        return _under(real, self.folders)

    def reaches(self, path: str) -> bool:
        """Whether the orchestrator could change what is found at `path`."""
        if not os.path.isabs(path):
            return True
        return self.holds(os.path.realpath(path)) or any(map(self.holds, _links_to(path)))

    def check_program(self, path: str) -> None:
        if self.reaches(path):
            message = f"{path} runs outside the sandbox, but lies where the orchestrator can write."
            fix = "Install it outside the project and the temporary folders."
            raise Refusal(Reason.POLICY, error("program-writable", path, message, fix))

    def access(self, project: Project, approval: Approval, session: Session) -> Access:
        """The exceptions to the profile."""
        hidden = unreadable_paths(project.machine, approval.brief, session)
        kept = [f"{self.root}/{path}" for path in _project_paths(project, approval)]
        # The daemon's own code may be in a virtual environment of the project.
        kept += [session.codex_home, sys.prefix, sys.base_prefix, *agentteamsd.__path__]
        kept += [*session.config_files(), *_linked_sources(project, approval)]
        frozen = outermost(filter(self.holds, map(os.path.realpath, kept)))
        frozen = [path for path in frozen if not _under(path, hidden)]
        closed = [*frozen, *hidden, *(f"{self.root}/{name}" for name in _KEPT_BY_CODEX)]
        for path in (*kept, project.machine.home):
            self._check_links(path, closed)
        if odd := next(filter(is_pattern, [*frozen, *hidden]), None):
            message = f"Codex's sandbox would take {odd} for a pattern, and not protect it."
            fix = 'Use a path without "*", "?" or "[".'
            raise Refusal(Reason.POLICY, error("pattern-path", odd, message, fix))

        # A read-only folder can still be replaced by renaming its parent, unless that is a mount
        # point too, which is what an entry of its own makes it.
        parents = {str(parent) for path in (*frozen, *hidden) for parent in Path(path).parents}
        pinned = [path for path in sorted(parents - {*self.folders}) if self.holds(path)]
        pinned = [path for path in pinned if os.path.isdir(path) and not _under(path, closed)]
        return {
            **dict.fromkeys(pinned, "write"),
            **dict.fromkeys(frozen, "read"),
            **dict.fromkeys(hidden, "deny"),
        }

    def _check_links(self, path: str, closed: list[str]) -> None:
        for link in _links_to(path):
            if self.holds(link) and not _under(link, closed):
                message = f"{link} is a symlink, and Codex cannot keep an agent from replacing it."
                fix = "Put the file or folder itself there."
                raise Refusal(Reason.POLICY, error("symlink", link, message, fix))


def _project_paths(project: Project, approval: Approval) -> list[str]:
    target = usual_target(Framework.CODEX, approval.brief, approval.brief_path)
    inputs = guarded_inputs(project.snapshot(), target, None)
    shares = Framework.CLAUDE in approval.powers
    ours = [".codex", CONFIG, target.folder, ".agentteams"]  # any of them may be a link
    return [*ours, *inputs, *(_CLAUDES_WIRING if shares else ())]


def _linked_sources(project: Project, approval: Approval) -> list[str]:
    sync = approval.brief.sync
    files = (project.snapshot().folder(sync.source) if sync else None) or {}
    return [f"{project.path}/{path}" for path, file in files.items() if file.link]


def _links_to(path: str) -> Iterator[str]:
    """Where each symlink on the way to `path` is."""
    for step in (Path(path), *Path(path).parents):
        if os.path.islink(step):
            folder = os.path.realpath(step.parent)
            yield os.path.join(folder, step.name)
            if os.path.exists(step):  # so not a loop
                yield from _links_to(os.path.join(folder, step.readlink()))


def _under(path: str, folders: Iterable[str]) -> bool:
    return any(is_below(path, folder) for folder in folders)
