"""What an editor or an agent waits for."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count
from statistics import median

from agentteamsd import pinned
from agentteamsd.model.brief import DEFAULT_PYTHON
from tests.benchmarks import teams
from tests.benchmarks.measure import ms, new_folder, new_team, percentile, table
from tests.client.support import User
from tests.editors.editor import Editor
from tests.support import SWITCH, running_daemon

SIZES = (30, 1_000)
_WRITER = teams.slug(1)
_GRANTS = {
    "mcp_grants": {_WRITER: {"tools": ["write_file"]}},
    "agent_policies": {_WRITER: {"write_scopes": ["src/"]}},
}


def main(scratch):
    timed = (job for part in (_editor, _runner) for size in SIZES for job in part(scratch, size))
    rows = (
        (job, f"{size:,}", median(samples), percentile(samples, 0.9))
        for job, size, samples in timed
    )
    table("Editors and agents, ms", ["Job", "Agents", "Median", "90th percentile"], rows)


def _editor(scratch, size):
    with running_daemon() as daemon, ThreadPoolExecutor() as pool:
        project, large = new_team(scratch, daemon, size), new_team(scratch, daemon, 5_000)
        project.call("watch")
        user, path = User(new_folder(scratch), daemon.home), project / "agents/agent-00007.md"
        with Editor(user) as editor:
            numbers = count()

            def keystroke():
                time.sleep(0.02)
                return ms(lambda: editor.type(path, f"{teams.agent(7)}{next(numbers)}"))

            yield "Opening a file, to its diagnostics", size, [keystroke()]
            yield "Keystroke to diagnostics", size, [keystroke() for _ in range(100)]
            samples = []
            for host in ("claude", "codex", "gemini"):
                work = pool.submit(large.call, "import", interop_from="agents", framework=host)
                while not work.done():
                    samples.append(keystroke())
                work.result()
            yield "The same, during a 5,000-agent import", size, samples


def _runner(scratch, size):
    with running_daemon() as daemon:
        project = new_team(scratch, daemon, size, ["claude"], **SWITCH, **_GRANTS)
        project.call("watch")
        with _shim(project, "orchestrator") as lead, _shim(project, _WRITER) as writer:
            samples = {"issue_dispatch": [], "write_file": [], "apply_staged": []}

            def timed(seat, tool, **arguments):
                results = []
                samples[tool].append(ms(lambda: results.append(seat(tool, **arguments))))
                return results[0]

            for number in range(50):
                change = {"path": f"src/{number}", "content": teams.agent(1), "rationale": "new"}
                nonce = timed(lead, "issue_dispatch", agent=_WRITER)["dispatch"]
                staged = timed(writer, "write_file", dispatch=nonce, base_sha256="absent", **change)
                timed(lead, "apply_staged", sid=staged["sid"])
        for tool, times in samples.items():
            yield f"`{tool}` through the shim", size, times

        event = b'{"tool_name": "Read", "agent_id": "a"}'
        run = partial(subprocess.run, cwd=project.root, input=event, check=True)
        gate = partial(run, [DEFAULT_PYTHON, *pinned.arguments(pinned.GATE)])
        bare = partial(run, [DEFAULT_PYTHON, "-c", "pass"])
        yield "The gate, beyond bare Python", size, [ms(gate) - ms(bare) for _ in range(50)]


@contextmanager
def _shim(project, agent):
    command = [DEFAULT_PYTHON, *pinned.arguments(pinned.SHIM), "--agent", agent]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=project.root, env=project.daemon.env, **pipes) as process:

        def call(tool, **arguments):
            params = {"name": tool, "arguments": arguments}
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(json.loads(process.stdout.readline())["result"]["content"][0]["text"])

        yield call
