"""The resident daemon's life: start, serve, and stop without losing a write."""

import asyncio
import gc
import json
import logging
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from logging.handlers import RotatingFileHandler
from pathlib import Path

from aiohttp import web

from agentteams_client import rendezvous
from agentteamsd.daemon import sockets, systemd
from agentteamsd.daemon.watcher import Watcher
from agentteamsd.disk.durable import make_private
from agentteamsd.model.limits import MIB
from agentteamsd.rpc.http import Activity, application
from agentteamsd.rpc.methods import CHANNEL_METHODS, METHODS
from agentteamsd.service.service import Service

_THREADS = 64  # a job that waits for a lock or a slow disk holds one
_GRACE_SECONDS = 5
# Loaded now, so that no request waits for a handler to be found or imported.
_METHODS, _CHANNEL_METHODS = dict(METHODS), dict(CHANNEL_METHODS)
log = logging.getLogger(__name__)


def run(home: Path, idle_exit: float | None) -> None:
    make_private(home)
    home.chmod(0o700)
    activated = systemd.activated_socket()
    if not sockets.become_the_daemon(home):
        return
    _start_log(home)
    # How the runner's shim, which trusts no PATH, starts a daemon that has left.
    (home / "start.json").write_text(json.dumps({"version": 1, "argv": rendezvous.ON_DEMAND}))
    channel = sockets.listen(home / rendezvous.RUNNER_SOCKET)
    operator = activated or sockets.listen(home / rendezvous.SOCKET)
    sys.setswitchinterval(0.0005)  # or a large import in a thread makes every reply wait 5 ms
    gc.freeze()
    gc.enable()
    gc.set_threshold(20_000)
    try:
        asyncio.run(_serve(home, operator, channel, idle_exit))
    finally:
        (home / rendezvous.RUNNER_SOCKET).unlink(missing_ok=True)
        if not activated:
            (home / rendezvous.SOCKET).unlink(missing_ok=True)


async def _serve(
    home: Path, operator: socket.socket, channel: socket.socket, idle_exit: float | None
) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    service, activity = Service(home, resident=True), Activity()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, service.stopping.set)
    await service.resume()
    runners = [
        await _site(application(service, _METHODS, activity, websocket=True), operator),
        await _site(application(service, _CHANNEL_METHODS, activity, websocket=False), channel),
    ]
    async with asyncio.TaskGroup() as group:
        chores = [Watcher(service).run(), systemd.feed_watchdog()]
        chores += [_leave_when_idle(service, activity, idle_exit)] if idle_exit else []
        tasks = [group.create_task(chore) for chore in chores]
        systemd.notify("READY=1")
        log.info("Version %s is serving %s", rendezvous.VERSION, home)
        await service.stopping.wait()
        for task in tasks:
            task.cancel()
    systemd.notify("STOPPING=1")
    await asyncio.gather(*(runner.cleanup() for runner in runners))
    await service.drain()
    log.info("Stopped")


async def _site(app: web.Application, listener: socket.socket) -> web.AppRunner:
    runner = web.AppRunner(
        app, access_log=None, handler_cancellation=True, shutdown_timeout=_GRACE_SECONDS
    )
    await runner.setup()
    await web.SockSite(runner, listener, backlog=socket.SOMAXCONN).start()
    return runner


async def _leave_when_idle(service: Service, activity: Activity, seconds: float) -> None:
    while (left := seconds if service.watched else seconds - activity.idle_seconds()) > 0:
        await asyncio.sleep(left)
    service.stopping.set()


def _start_log(home: Path) -> None:
    handler: logging.Handler = logging.StreamHandler()
    if not systemd.logs_to_journal():
        handler = RotatingFileHandler(home / rendezvous.LOG, "a", MIB, 2, "utf-8", errors="replace")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("agentteamsd").setLevel(logging.INFO)
