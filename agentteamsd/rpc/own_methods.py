"""The methods that are about the daemon and its API, not about a project."""

import os
from typing import Any

import msgspec

from agentteams_client import rendezvous
from agentteamsd.model import requests
from agentteamsd.model.brief import Brief
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.model.results import DaemonStatus, Status
from agentteamsd.rpc.methods import METHODS
from agentteamsd.rpc.openrpc import describe
from agentteamsd.service.service import Service


async def subscribe(service: Service, params: requests.AnyProject) -> Status:
    """On the WebSocket: a snapshot, then an `event` notification for all that happens after it."""
    # A WebSocket puts a handler of its own in this one's place.
    message, fix = "Events need a connection that stays open.", "Subscribe on the WebSocket at /ws."
    raise Refusal(Reason.BAD_INPUT, error("needs-websocket", "", message, fix))


async def daemon_status(service: Service, params: requests.Request) -> DaemonStatus:
    """The daemon's version, process and paths."""
    return DaemonStatus(
        rendezvous.VERSION,
        service.events.instance,
        os.getpid(),
        str(service.home / rendezvous.SOCKET),
        str(service.home / rendezvous.LOG),
        sorted(project.path for project in service.watched),
    )


async def daemon_stop(service: Service, params: requests.Request) -> DaemonStatus:
    """Finish the queued writes, then exit."""
    service.stopping.set()
    return await daemon_status(service, params)


async def brief_schema(service: Service, params: requests.Request) -> dict[str, Any]:
    """The JSON Schema of brief.json."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | msgspec.json.schema(Brief)


async def discover(service: Service, params: requests.Request) -> dict[str, Any]:
    """This API, as an OpenRPC document."""
    return describe(METHODS)
