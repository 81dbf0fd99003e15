"""The runner's methods: the operator's, and the two that make up the agents' channel."""

import asyncio
from typing import Any

from agentteamsd.model.requests import InProject
from agentteamsd.model.value import Value
from agentteamsd.runner import staging, tools
from agentteamsd.runner.codex_session import Session
from agentteamsd.runner.delegation import Turn
from agentteamsd.runner.desk import Books
from agentteamsd.runner.ledger import Verdict
from agentteamsd.runner.proposals import Receipt
from agentteamsd.runner.records import Sid
from agentteamsd.service.service import Service


class OneStaged(InProject, frozen=True):
    sid: Sid


class RejectStaged(OneStaged, frozen=True):
    reason: str | None = None


class ListTools(InProject, frozen=True):
    """`tools` can only narrow what the approved brief grants."""

    agent: str
    tools: tuple[str, ...] | None = None
    codex: Session | None = None
    turn: Turn | None = None


class CallTool(ListTools, frozen=True, kw_only=True):
    name: str
    arguments: dict[str, Any] = {}


class ToolList(Value, frozen=True):
    tools: list[tools.ToolDescription]


async def list_staged(service: Service, params: InProject) -> staging.StagedList:
    """List the writes and deletions that wait for review."""
    return await asyncio.to_thread(staging.waiting, service.project(params.project))


async def show_staged(service: Service, params: OneStaged) -> staging.StagedDiff:
    """Show staged work as a diff against the file as it is now."""
    return await asyncio.to_thread(staging.show, service.project(params.project), params.sid)


async def apply_staged(service: Service, params: OneStaged) -> Receipt:
    """Repeat every check on staged work, then carry it out."""
    return await staging.apply(service.project(params.project), params.sid)


async def reject_staged(service: Service, params: RejectStaged) -> staging.Rejected:
    """Discard staged work."""
    return await staging.reject(service.project(params.project), params.sid, params.reason)


async def verify_ledger(service: Service, params: InProject) -> Verdict:
    """Check that the runner's ledger was neither edited nor truncated."""
    return await asyncio.to_thread(Books(service.project(params.project)).ledger.verify)


async def list_tools(service: Service, params: ListTools) -> ToolList:
    """List the tools that the approved brief gives an agent."""
    return ToolList(list(map(tools.describe, tools.offered(_caller(service, params)).values())))


async def call_tool(service: Service, params: CallTool) -> tools.ToolResult:
    """Call one of an agent's tools."""
    return await tools.call(_caller(service, params), params.name, params.arguments)


def _caller(service: Service, params: ListTools) -> tools.Caller:
    project = service.project(params.project)
    return tools.Caller(project, params.agent, params.tools, params.codex, params.turn)
