"""The methods that only read. They never wait for the queue."""

import asyncio
import os

from agentteamsd.disk.preflight import probe
from agentteamsd.disk.surroundings import surroundings
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model import requests
from agentteamsd.model.brief import DEFAULT_PYTHON
from agentteamsd.model.finding import Reason, Refusal
from agentteamsd.model.paths import BRIEF
from agentteamsd.model.results import AuditResult, PreflightResult, Resolution
from agentteamsd.planning.audit import Auditor
from agentteamsd.policy import resolve as policy
from agentteamsd.policy.brief import brief_file, read_brief
from agentteamsd.service.project import Project
from agentteamsd.service.service import Service


async def resolve(service: Service, params: requests.Resolve) -> Resolution:
    """Is the write policy on for a framework, with which fields, and why?"""
    project = service.project(params.project)
    path = project.relative(params.description) if params.description else BRIEF
    file = brief_file(project.snapshot(), path)
    if file is None and params.description is None:
        return Resolution(False, {}, f"There is no {BRIEF}.")
    key = path, file and file.digest
    brief = project.memo.one("brief", key, lambda: read_brief(path, file))
    return policy.resolve(brief, params.framework, path)


async def audit(service: Service, params: requests.Audit) -> AuditResult:
    """Who can write, as each host really reads its files. It needs no brief."""
    return await asyncio.to_thread(audit_of, service.project(params.project), params)


def audit_of(project: Project, params: requests.Audit) -> AuditResult:
    try:
        approval = project.stored.approval()
    except PermissionError:  # inside a host's sandbox; the build-log tells of the switch too
        approval = None
    python = approval.brief.python if approval else DEFAULT_PYTHON
    auditor = Auditor(
        project.snapshot(),
        project.memo,
        approval,
        lambda: surroundings(project.machine, python, thorough=params.check_wiring),
        params.check_wiring,
    )
    return auditor.audit(params.dir and project.relative(params.dir), params.framework)


async def preflight(service: Service, params: requests.Preflight) -> PreflightResult:
    """Probe a team's folder, or every host's, for a denial of writes."""
    project = service.project(params.project)

    def job() -> PreflightResult:
        usual = dict.fromkeys(host.folder for host in HOSTS.values())
        named = [project.relative(params.dir)] if params.dir else usual
        folders = [folder for folder in named if os.path.isdir(project.root / folder)]
        for folder in folders:
            if denial := probe(project.path, folder):
                raise Refusal(Reason.WRITE_DENIED, denial)
        return PreflightResult(folders)

    return await asyncio.to_thread(job)
