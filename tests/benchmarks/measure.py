"""Clocks, process statistics and scratch space."""

import json
import os
import random
import socket
import statistics
import subprocess
import time
from itertools import count
from pathlib import Path

from tests.benchmarks import teams
from tests.support import Project

_numbers = count()


def ms(action):
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def median_ms(action, runs):
    return statistics.median(ms(action) for _ in range(runs))


def percentile(samples, share):
    return sorted(samples)[int(len(samples) * share)]


def run(command, cwd, env):
    subprocess.run(command, cwd=cwd, env=env, check=True, capture_output=True)


def cli(project, *arguments):
    """A whole `agentteams` process, which must succeed."""
    done = project.run(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr


def memory_mib(pid, field="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def new_folder(scratch):
    folder = scratch / f"project-{next(_numbers)}"
    folder.mkdir()
    return folder


def new_team(scratch, daemon, size, *args, **keys):
    project = teams.populate(Project(new_folder(scratch), daemon), size, *args, **keys)
    os.sync()  # or the first to flush would pay for the set-up's writes
    return project


def save_to_outputs_ms(source, outputs, saves):
    """The median time from a save by rename until every output holds the new text."""
    original, samples, chance = source.read_text(), [], random.Random(0)
    for _ in range(saves):
        # A pause of uneven length, so that saves do not fall into step with a watcher's polling.
        time.sleep(0.3 + chance.random() / 10)
        mark = f"Edit {next(_numbers)}."
        staged = source.with_name("saving.tmp")
        staged.write_text(f"{original}\n{mark}\n")
        start = time.perf_counter()
        staged.replace(source)
        for output in outputs:
            while not _holds(output, mark):
                assert time.perf_counter() - start < 120, f"{output} never followed"
                time.sleep(0.0005)
        samples.append((time.perf_counter() - start) * 1000)
    return statistics.median(samples)


def _holds(path, text):
    try:
        return text.encode() in path.read_bytes()
    except FileNotFoundError:
        return False


class KeptConnection:
    """The same POST, again and again, with next to no cost on the client's side."""

    def __init__(self, path, method, **params):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        head = f"POST /rpc HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        self._request = (head + body).encode()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(str(path))
        self._replies = self._socket.makefile("rb")

    def __call__(self):
        self._socket.sendall(self._request)
        while (line := self._replies.readline()) != b"\r\n":
            if line.startswith(b"Content-Length:"):
                length = int(line.split()[1])
        reply = self._replies.read(length)
        assert b'"error":{' not in reply[:40], reply


def table(title, columns, rows):
    """Prints Markdown, a row at a time."""
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_shown, row))} |", flush=True)


def _shown(cell):
    if isinstance(cell, float):
        return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
    return cell
