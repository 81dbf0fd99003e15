"""The daemon against its own floors: an echo server, bare Python, idleness and scale."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from tests.benchmarks.measure import (
    KeptConnection,
    cli,
    cpu_seconds,
    median_ms,
    memory_mib,
    ms,
    new_team,
    percentile,
    table,
)
from tests.support import SWITCH, running_daemon, until

_ECHO = """
import sys
from aiohttp import web

async def echo(request):
    return web.json_response(await request.json())

app = web.Application()
app.router.add_post("/rpc", echo)
web.run_app(app, path=sys.argv[1], access_log=None, print=None)
"""


def main(scratch):
    parts = (_resolve, _status, _during_an_import, _idle, _scale)
    rows = (row for part in parts for row in part(scratch))
    table("The daemon", ["Job", "Figure", "Beside", "Its figure"], rows)


def _resolve(scratch):
    with running_daemon() as daemon:
        project, path = new_team(scratch, daemon, 30, ["claude"], **SWITCH), daemon.home / "echo"
        with subprocess.Popen([sys.executable, "-c", _ECHO, path]) as server:
            until(path.exists)
            params = {"project": str(project.root), "framework": "claude"}
            calls = [KeptConnection(at, "resolve", **params) for at in (daemon.socket, path)]
            rounds = [[median_ms(call, 500) for call in calls] for _ in range(9)]
            server.kill()
    ours, echo = map(median, zip(*rounds, strict=True))
    yield "`resolve` on a kept connection, ms", ours, "an aiohttp echo", echo


def _status(scratch):
    bare = partial(subprocess.run, [sys.executable, "-c", "pass"], capture_output=True)
    with running_daemon() as daemon:
        for size in (30, 1_000):
            project = new_team(scratch, daemon, size)
            project.call("watch")
            rounds = [(ms(partial(cli, project, "status")), ms(bare)) for _ in range(31)]
            ours, python = map(median, zip(*rounds, strict=True))
            yield f"`agentteams status`, {size:,} agents, ms", ours, "bare Python", python


def _during_an_import(scratch):
    with running_daemon() as daemon, ThreadPoolExecutor() as pool:
        project, samples = new_team(scratch, daemon, 5_000), []
        params = {"project": str(project.root), "framework": "claude"}
        resolve = KeptConnection(daemon.socket, "resolve", **params)
        for host in ("claude", "codex", "gemini"):
            work = pool.submit(project.call, "import", interop_from="agents", framework=host)
            while not work.done():
                samples.append(ms(resolve))
                time.sleep(0.002)
            work.result()
    job = "`resolve` during a 5,000-agent import, p99, ms"
    yield job, percentile(samples, 0.99), "the median", median(samples)


def _idle(scratch, seconds=200):
    """Long enough to take in a periodic rescan of every project."""
    with running_daemon() as daemon:
        for _ in range(100):
            new_team(scratch, daemon, 30).call("watch")
        time.sleep(5)
        before = cpu_seconds(daemon.process.pid)
        time.sleep(seconds)
        share = 100 * (cpu_seconds(daemon.process.pid) - before) / seconds
    yield "Idle with 100 projects of 30 agents, % of a core", share, "", ""


def _scale(scratch):
    def first_sync(size):
        with running_daemon() as daemon:
            took = ms(partial(cli, new_team(scratch, daemon, size), "sync"))
            return took, memory_mib(daemon.process.pid, "VmHWM")

    rounds = [(*first_sync(10_000), *first_sync(1_000)) for _ in range(3)]
    large_ms, large_mib, small_ms, small_mib = map(median, zip(*rounds, strict=True))
    yield "First sync of 10,000 agents, ms", large_ms, "1,000 agents", small_ms
    yield "Its peak memory, MiB", large_mib, "1,000 agents", small_mib
