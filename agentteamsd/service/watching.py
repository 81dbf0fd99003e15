"""`watch`, `unwatch` and `status`."""

import asyncio
from collections.abc import Iterable

from msgspec.structs import replace

from agentteamsd.model import requests
from agentteamsd.model.finding import Finding, Reason, Refusal, error
from agentteamsd.model.results import ProjectStatus, Status, SyncResult
from agentteamsd.service.project import Project, storage_refusal
from agentteamsd.service.service import Service
from agentteamsd.service.syncing import status_of, sync


async def watch(service: Service, params: requests.InProject) -> SyncResult:
    """Sync, then keep the project rendered, across restarts too."""
    if not service.resident:
        message = "Watching needs the daemon, and this process cannot reach it."
        fix = "Run it outside the host's sandbox, and without --no-daemon."
        raise Refusal(Reason.BAD_INPUT, error("needs-daemon", params.project, message, fix))
    result = await sync(service, requests.Sync(params.project))
    service.set_watched(service.project(params.project), watched=True)
    return result


async def unwatch(service: Service, params: requests.InProject) -> ProjectStatus:
    """Stop following a project. Its files stay as they are."""
    project = service.project(params.project, may_be_gone=True)
    service.set_watched(project, watched=False)
    await project.queue.drain()
    return await _status(service, project)


async def status(service: Service, params: requests.AnyProject) -> Status:
    """What is held, in conflict, paused or failing: in one project, or in every watched one."""
    named = [service.project(params.project, may_be_gone=True)] if params.project else None
    projects = named or sorted(service.watched, key=lambda project: project.path)
    return Status(service.events.instance, [await _status(service, each) for each in projects])


async def _status(service: Service, project: Project) -> ProjectStatus:
    sequence = service.events.sequences[project.path]
    try:
        found = await asyncio.to_thread(status_of, project)
    except Refusal as refusal:
        found = _failing(project, refusal.findings)
    except OSError as problem:
        found = _failing(project, storage_refusal(problem, project.path).findings)
    else:
        found = _failing(project, project.obstacles) if project.obstacles else found
    if project.watched and not project.root.is_dir():
        fix = "If it has moved, watch it there and run `agentteams unwatch --project` on this one."
        found = _failing(project, [error("no-project", project.path, "This folder is gone.", fix)])
    return replace(found, sequence=sequence)


def _failing(project: Project, findings: Iterable[Finding]) -> ProjectStatus:
    return ProjectStatus(
        project=project.path, watched=project.watched, state="failing", findings=list(findings)
    )
