"""`delegate`, through the installed shim and the real daemon. A task here is a shell script."""

import json
import os
import subprocess
from contextlib import contextmanager

import pytest

from tests.codex.support import request, settings_in
from tests.support import until

GRANT = {
    "mcp_grants": {"coder": {"tools": ["write_file"]}},
    "agent_policies": {"coder": {"write_scopes": ["src/"]}},
}
SHOW_ARGUMENTS = r"""printf '%s\0' "$@" """


class Server:
    def __init__(self, process):
        self.process = process

    def send(self, line):
        print(line, file=self.process.stdin, flush=True)

    def receive(self):
        return json.loads(self.process.stdout.readline())["result"]

    def tools(self):
        self.send(request(0, "tools/list"))
        return [tool["name"] for tool in self.receive()["tools"]]

    def begin(self, task, agent="reviewer", number=1, **more):
        arguments = {"agent": agent, "task": task, **more}
        self.send(request(number, "tools/call", name="delegate", arguments=arguments))

    def answer(self, *, error=False):
        result = self.receive()
        assert result["isError"] is error, result
        return result["content"][0]["text"]

    def delegate(self, task, *, error=False, **more):
        self.begin(task, **more)
        return self.answer(error=error)


@contextmanager
def started(user):
    """The orchestrator's server, as Codex would start it."""
    table = user.server()
    with subprocess.Popen(
        [table["command"], *table["args"]],
        cwd=table["cwd"],
        env={**user.environment, **table["env"]},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield Server(process)


@pytest.fixture
def server(user):
    user.sync(**GRANT)
    with started(user) as server:
        yield server


def test_delegate_takes_the_place_of_issue_dispatch(user, server):
    assert {"delegate", "apply_staged"} <= set(server.tools())
    assert "issue_dispatch" not in server.tools()
    user.sync()
    assert server.tools() == ["delegate"]


def test_only_a_granted_agent_gets_the_runner_and_only_while_it_is_granted(user, server):
    def servers_of(agent):
        return list(
            settings_in(server.delegate(SHOW_ARGUMENTS, agent=agent).split("\0"))["mcp_servers"]
        )

    assert servers_of("Coder") == ["agentteams_runner"]
    assert servers_of("reviewer") == []
    user.sync()
    assert servers_of("coder") == []


def test_a_task_is_never_an_argument(server):
    assert server.delegate(f"{SHOW_ARGUMENTS} # --yolo") == server.delegate(SHOW_ARGUMENTS)


@pytest.mark.parametrize("agent", ["orchestrator", "worker", "../coder", ""])
def test_only_the_teams_other_agents_are_run(server, agent):
    assert "Name one of: coder, reviewer." in server.delegate("true", agent=agent, error=True)


def test_the_orchestrators_own_list_of_agents_holds(user, project, server):
    project.agent("orchestrator", "read, search, edit, execute, agent", extra="agents: [coder]\n")
    project.call("sync")
    assert "Name one of: coder." in server.delegate("true", error=True)


def test_a_failure_comes_with_the_end_of_the_log(server):
    said = server.delegate("seq 9999 >&2; echo 401 Unauthorized >&2; exit 3", error=True)
    assert "status 3" in said and "401 Unauthorized" in said and len(said) < 3000


def test_a_long_answer_says_that_it_was_cut(server):
    assert server.delegate("seq 100000").endswith("cut off.]")


def test_a_codex_that_is_gone_is_named(user, server):
    user.program.unlink()
    assert str(user.program) in server.delegate("true", error=True)


def test_agents_run_at_once(user, server):
    os.mkfifo(user.home / "meeting")
    server.begin("echo met > ~/meeting", number=1)
    server.begin("cat ~/meeting", number=2)
    assert {server.answer(), server.answer()} == {"", "met"}


CANCEL = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
ENDINGS = {
    "time-out": (2, lambda server: server.answer(error=True)),
    "cancel": (600, lambda server: server.send(json.dumps(CANCEL))),
    "a killed shim": (600, lambda server: server.process.kill()),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_nothing_of_an_agent_outlives_its_call(user, server, ending):
    seconds, end = ENDINGS[ending]
    os.mkfifo(user.home / "pulse")
    server.begin("(echo; sleep 600) > ~/pulse & wait", timeout_seconds=seconds)
    with open(os.open(user.home / "pulse", os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as pulse:
        until(pulse.read)
        end(server)
        until(lambda: pulse.read() == b"")  # None for as long as `sleep` holds the other end
