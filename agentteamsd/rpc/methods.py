"""The method tables. A handler's annotations are its contract, and its docstring its summary."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from pkgutil import resolve_name
from typing import Any

from agentteamsd.service.service import Service

Handler = Callable[[Service, Any], Awaitable[object]]
Methods = Mapping[str, Handler]


class _Table(Methods):
    """Loads a handler when it is looked up, since a one-off run needs only one."""

    def __init__(self, places: dict[str, str]) -> None:
        self._places = places

    def __getitem__(self, method: str) -> Handler:
        handler: Handler = resolve_name(f"agentteamsd.{self._places[method]}")
        return handler

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


METHODS = _Table(
    {
        "init": "service.transfers:init",
        "resolve": "service.queries:resolve",
        "import": "service.transfers:import_team",
        "convert": "service.transfers:convert",
        "bridge": "service.transfers:bridge",
        "sync": "service.syncing:sync",
        "watch": "service.watching:watch",
        "unwatch": "service.watching:unwatch",
        "status": "service.watching:status",
        "subscribe": "rpc.own_methods:subscribe",
        "audit": "service.queries:audit",
        "preflight": "service.queries:preflight",
        "preview": "service.previewing:preview",
        "undo": "service.restoring:undo",
        "eject": "service.restoring:eject",
        "launch": "service.launching:launch",
        "staged.list": "rpc.runner_methods:list_staged",
        "staged.show": "rpc.runner_methods:show_staged",
        "staged.apply": "rpc.runner_methods:apply_staged",
        "staged.reject": "rpc.runner_methods:reject_staged",
        "ledger.verify": "rpc.runner_methods:verify_ledger",
        "schema": "rpc.own_methods:brief_schema",
        "daemon.status": "rpc.own_methods:daemon_status",
        "daemon.stop": "rpc.own_methods:daemon_stop",
        "rpc.discover": "rpc.own_methods:discover",
    }
)
# All that an agent can reach.
CHANNEL_METHODS = _Table(
    {"tools.list": "rpc.runner_methods:list_tools", "tools.call": "rpc.runner_methods:call_tool"}
)
