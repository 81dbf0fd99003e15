"""`preview`. An editor calls it on each keystroke, so its cost must not grow with the team."""

import asyncio
import os
import threading
import time
from collections.abc import Iterable
from functools import partial
from weakref import WeakKeyDictionary

from agentteamsd.disk.snapshot import TICK_NS
from agentteamsd.model import requests
from agentteamsd.model.agent import Framework
from agentteamsd.model.finding import Refusal
from agentteamsd.model.results import PreviewResult
from agentteamsd.model.value import Value
from agentteamsd.planning import preview as planning
from agentteamsd.planning.source import Team, read_team
from agentteamsd.service.project import Project
from agentteamsd.service.service import Service

_REFRESH_NS = 1_000_000_000  # an older look is still used, and taken again in the background
_EXPIRY_NS = 10_000_000_000


async def preview(service: Service, params: requests.Preview) -> PreviewResult:
    """Findings and each target's text for an unsaved agent file or brief. It writes nothing."""
    project = service.project(params.project)
    path = project.relative(params.path, follow=False)
    saved_team = partial(_TEAMMATES.setdefault(project, _Teammates()).of, project, path)
    buffer = planning.Buffer(path, params.text, params.frameworks)
    tree = project.snapshot()
    return await asyncio.to_thread(planning.preview, tree, project.memo, saved_team, buffer)


class _Look(Value, frozen=True):
    source: tuple[str, Framework | None]
    team: Team
    folders: list[str]
    began_ns: int


class _Teammates:
    """The saved team around a buffer, of which a preview needs only the names.

    It is read again when a file is added, removed or replaced, or when the file last previewed
    is saved. That leaves a `name` edited in place in some other file, which can show late.
    """

    def __init__(self) -> None:
        self._latest: _Look | None = None
        self._edited = ""
        self._refreshing = threading.Lock()

    def of(self, project: Project, path: str, folder: str, framework: Framework | None) -> Team:
        look, edited, self._edited = self._latest, self._edited, path
        if look and look.source == (folder, framework):
            age = time.time_ns() - look.began_ns
            hints = [*look.folders, edited] if edited in look.team.digests else look.folders
            if 0 <= age < _EXPIRY_NS and _untouched(project, hints, look.began_ns - TICK_NS):
                if age > _REFRESH_NS and self._refreshing.acquire(blocking=False):
                    threading.Thread(target=self._refresh, args=(project, look)).start()
                return look.team
        return self._read(project, folder, framework)

    def _read(self, project: Project, folder: str, framework: Framework | None) -> Team:
        began, snapshot = time.time_ns(), project.snapshot()
        team = read_team(snapshot, project.memo, folder, framework, instructions=False)
        if listing := snapshot.listings[folder]:
            self._latest = _Look((folder, framework), team, listing.folders, began)
        return team

    def _refresh(self, project: Project, look: _Look) -> None:
        try:
            self._read(project, *look.source)
        except (Refusal, OSError):
            self._latest = None
        finally:
            self._refreshing.release()


def _untouched(project: Project, paths: Iterable[str], since_ns: int) -> bool:
    try:
        return all(os.stat(f"{project.path}/{path}").st_ctime_ns < since_ns for path in paths)
    except OSError:
        return False


_TEAMMATES: WeakKeyDictionary[Project, _Teammates] = WeakKeyDictionary()
