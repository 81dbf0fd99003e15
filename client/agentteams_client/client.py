"""A typed, blocking client: one method for each method of the RPC."""

# Each method gives its type to the decoded JSON that `call` returns.
# mypy: disable-error-code="no-any-return"

from __future__ import annotations

import os

from agentteams_client import rendezvous
from agentteams_client.connection import post
from agentteams_client.errors import ClientError, NotRunning, OtherVersion, SocketDenied

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self, Unpack

    from agentteams_client import shapes
    from agentteams_client.shapes import StrPath
    from agentteams_client.stdio import StdioServer
    from agentteams_client.subscription import Subscription

# These mean nothing in a process that ends with its client.
NEED_THE_DAEMON = frozenset({"watch", "unwatch", "subscribe", "daemon.status", "daemon.stop"})


class Client:
    """Calls the daemon, which it starts if none answers and replaces if its version differs.

    With `daemon=False`, or when this process is denied the socket, the same methods run in a
    child process until `close`. A refusal raises `RpcError`; a result whose `ok` is false does
    not. A relative `project` starts at the working directory, and any other path at `project`.
    """

    def __init__(self, home: StrPath | None = None, *, daemon: bool = True) -> None:
        self.home = os.path.abspath(home) if home else rendezvous.home()
        self._daemon = daemon
        self._child: StdioServer | None = None
        self._outdated = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._child:
            self._child.close()
            self._child = None

    def call(self, method: str, /, **params: Any) -> Any:
        """Call any method by name. Params that are None are left out."""
        params = _for_the_wire(params)
        if self._daemon:
            try:
                return self._call_daemon(method, params)
            except SocketDenied:
                if method in NEED_THE_DAEMON:
                    raise
        elif method in NEED_THE_DAEMON:
            raise ClientError(f"`{method}` needs the daemon, and this client has daemon=False.")
        if self._child is None:
            from agentteams_client.stdio import StdioServer

            self._child = StdioServer(self.home)
        return self._child.call(method, params)

    def _call_daemon(self, method: str, params: dict[str, Any]) -> Any:
        try:
            return post(self.home, method, params)
        except NotRunning:
            pass
        except OtherVersion:
            if self._outdated:
                raise
        from agentteams_client.lifecycle import ensure_running

        try:
            ensure_running(self.home)
        except OtherVersion:
            # The package was upgraded under this process: more restarts would not help.
            self._outdated = True
            raise
        return post(self.home, method, params)

    def init(self, project: StrPath, **params: Unpack[shapes.InitParams]) -> shapes.InitResult:
        """Find the team, and write a brief for it."""
        return self.call("init", project=project, **params)

    def resolve(
        self, project: StrPath, **params: Unpack[shapes.ResolveParams]
    ) -> shapes.Resolution:
        """Whether the write policy is on for a framework, and why."""
        return self.call("resolve", project=project, **params)

    def import_(self, project: StrPath, **params: Unpack[shapes.ImportParams]) -> shapes.TeamResult:
        """Render a folder of agents, or a CAI document, for one framework."""
        return self.call("import", project=project, **params)

    def convert(
        self, project: StrPath, **params: Unpack[shapes.ConvertParams]
    ) -> shapes.TeamResult:
        """Import a team along with its references."""
        return self.call("convert", project=project, **params)

    def bridge(self, project: StrPath, **params: Unpack[shapes.BridgeParams]) -> shapes.TeamResult:
        """Write stubs that point another host at a team."""
        return self.call("bridge", project=project, **params)

    def sync(self, project: StrPath, **params: Unpack[shapes.SyncParams]) -> shapes.SyncResult:
        """Render the brief's targets."""
        return self.call("sync", project=project, **params)

    def watch(self, project: StrPath) -> shapes.SyncResult:
        """Sync now, and after every change from here on."""
        return self.call("watch", project=project)

    def unwatch(self, project: StrPath) -> shapes.ProjectStatus:
        """Stop watching. The rendered files stay."""
        return self.call("unwatch", project=project)

    def status(self, project: StrPath | None = None) -> shapes.Status:
        """The state of one project, or of all that are watched."""
        return self.call("status", project=project)

    def audit(self, project: StrPath, **params: Unpack[shapes.AuditParams]) -> shapes.AuditResult:
        """Which agents can write."""
        return self.call("audit", project=project, **params)

    def preflight(
        self, project: StrPath, **params: Unpack[shapes.PreflightParams]
    ) -> shapes.PreflightResult:
        """Probe whether the team's folders can be written. A denial raises code 1004."""
        return self.call("preflight", project=project, **params)

    def undo(self, project: StrPath, **params: Unpack[shapes.UndoParams]) -> shapes.TeamResult:
        """Take back the last change to the project's files."""
        return self.call("undo", project=project, **params)

    def eject(self, project: StrPath, **params: Unpack[shapes.EjectParams]) -> shapes.TeamResult:
        """Remove what was rendered."""
        return self.call("eject", project=project, **params)

    def preview(
        self, project: StrPath, **params: Unpack[shapes.PreviewParams]
    ) -> shapes.PreviewResult:
        """Findings and rendered text for an unsaved file. Writes nothing."""
        return self.call("preview", project=project, **params)

    def subscribe(self, project: StrPath | None = None) -> Subscription:
        """Follow the events of one project, or of all. Use the result in a `with` block."""
        from agentteams_client.subscription import Subscription

        self.start_daemon()
        return Subscription(self.home, _for_the_wire({"project": project}))

    def staged_list(self, project: StrPath) -> shapes.StagedList:
        """The changes that agents have proposed."""
        return self.call("staged.list", project=project)

    def staged_show(self, project: StrPath, sid: str) -> shapes.StagedDiff:
        """One proposed change, with its diff."""
        return self.call("staged.show", project=project, sid=sid)

    def staged_apply(self, project: StrPath, sid: str) -> shapes.Receipt:
        """Check a proposed change again, and make it."""
        return self.call("staged.apply", project=project, sid=sid)

    def staged_reject(
        self, project: StrPath, sid: str, reason: str | None = None
    ) -> shapes.Rejected:
        """Discard a proposed change."""
        return self.call("staged.reject", project=project, sid=sid, reason=reason)

    def ledger_verify(self, project: StrPath) -> shapes.Verdict:
        """Check that the runner's ledger is whole and unaltered."""
        return self.call("ledger.verify", project=project)

    def launch(self, project: StrPath, **params: Unpack[shapes.LaunchParams]) -> shapes.Launch:
        """The command that starts a host under the project's policy. It is not run."""
        return self.call("launch", project=project, **params)

    def schema(self) -> dict[str, Any]:
        """The JSON Schema of a brief."""
        return self.call("schema")

    def discover(self) -> dict[str, Any]:
        """The OpenRPC document."""
        return self.call("rpc.discover")

    def start_daemon(self) -> shapes.DaemonStatus:
        """Start the daemon unless it is running."""
        return self.call("daemon.status")

    def daemon_status(self) -> shapes.DaemonStatus:
        """Describe the running daemon, whatever its version. Never starts one."""
        return post(self.home, "daemon.status", {}, any_version=True)

    def stop_daemon(self) -> bool:
        """Return once the daemon is gone, with whether there was one."""
        from agentteams_client.lifecycle import stop

        return stop(self.home)


def _for_the_wire(params: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in params.items() if value is not None}
    if "project" in given:
        given["project"] = os.path.abspath(given["project"])
    return given
