"""Commands and gates, in the real bubblewrap."""

import asyncio
import fcntl
import json
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.runner.seats import change, until

PYTHON = str(Path(sys.executable).resolve())
SANDBOX = shutil.which("bwrap") and not subprocess.call(
    ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
)
pytestmark = pytest.mark.skipif(not SANDBOX, reason="bubblewrap is missing or cannot run here")

NO_TODO = (
    "import sys; sys.exit('TODO in ' + sys.argv[2] if 'TODO' in open(sys.argv[1]).read() else 0)"
)
# Holds a lock for as long as it, or the child that it leaves behind, lives.
LINGER = """
import fcntl, os, time
lock = open("build/lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
open("build/started", "w").close()
if os.fork() == 0:
    os.setsid()
    time.sleep(60)
time.sleep({seconds})
"""


@pytest.fixture
def run(team):
    """Allow `python job.py`, and give a function that makes the arguments to run a job."""
    rules = [
        {"prefix": [PYTHON, "job.py"]},
        {"prefix": [PYTHON, "job.py", "brief"], "timeout": 1},
        {"prefix": [PYTHON, "job.py", "fed"], "stdin_gates": ["no-todo"]},
        {"prefix": [str(team.root / "src/tool")]},
        {"prefix": ["true"]},
    ]
    confinement = {"exec": [str(Path(PYTHON).parent)], "write": ["build"]}
    (team.root / "build").mkdir()
    team.sync(
        agent_policies={
            slug: {"write_scopes": ["src/", "docs/", "build/"], "commands": rules}
            for slug in ("coder", "reviewer", "scribe")
        },
        confined_programs={"coder": confinement, "reviewer": {"exec": [PYTHON]}},
        proposal_gates={
            "no-todo": {"glob": "*.py", "argv": [PYTHON, "-c", NO_TODO, "{file}", "{path}"]},
            "job": {"argv": [PYTHON, "job.py"]},
        },
    )

    def arguments(nonce, source, *words, **more):
        (team.root / "job.py").write_text(source)
        return {"dispatch": nonce, "argv": [PYTHON, "job.py", *words], "purpose": "check", **more}

    return arguments


def is_locked(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


async def test_a_command_writes_its_folders_and_reaches_nothing_else(team, run):
    (team.root / "build/.git").mkdir()
    (team.root / "private").mkdir()
    (team.root / "private/notes.txt").write_text("secret")
    (team.root / "src/a.secret").write_text("secret")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX) as unix,
        tempfile.TemporaryDirectory(dir="/var/tmp") as elsewhere,
    ):
        unix.bind(f"{elsewhere}/service.sock")
        unix.listen()
        source = f"""
import json, os, socket
def works(action, *arguments):
    try:
        action(*arguments)
    except OSError:
        return False
    return True
def dial(path):
    socket.socket(socket.AF_UNIX).connect(path)
print(json.dumps({{
    "build": works(open, "build/out", "w"),
    "tmp": works(open, os.environ["TMPDIR"] + "/scratch", "w"),
    "src": works(open, "src/app.py", "w"),
    "nested git": works(open, "build/.git/config", "w"),
    "private": works(open, "private/notes.txt"),
    "private by a glob": works(open, "src/a.secret") and open("src/a.secret").read() != "",
    "key": works(open, {str(team.books / "key")!r}),
    "channel": works(dial, {str(team.home / "runner.sock")!r}),
    "other socket": works(dial, {unix.getsockname()!r}),
    "network": works(socket.create_connection, {tcp.getsockname()!r}),
    "capabilities": "CapEff:\\t0000000000000000" not in open("/proc/self/status").read(),
    "environment": "AGENTTEAMS_HOME" in os.environ,
}}))
raise SystemExit(3)
"""
        async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
            result = await coder.call("run_command", **run(await lead.nonce("coder"), source))
    assert (result["exit"], result["stderr"]) == (3, "")
    possible = [name for name, works in json.loads(result["stdout"]).items() if works]
    assert possible == ["build", "tmp"]
    assert (team.root / "build/out").exists()
    assert team.actions()[-2:] == ["run-request-start", "run-request"]


async def test_a_command_outside_the_brief_is_refused(team, run):
    (team.root / "src/tool").write_text("#!/bin/sh\n")
    (team.root / "src/tool").chmod(0o755)
    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        allowed = run(await lead.nonce("coder"), "")
        for difference, cause in [
            ({"argv": [PYTHON, "-c", "1"]}, "It may run"),
            ({"argv": [PYTHON, "job.py", "extra"]}, "not among"),
            ({"argv": [str(team.root / "src/tool")]}, "inside the project"),
            ({"cwd": "src"}, "not among"),
            ({"expected_writes": ["brief.json"]}, "is the brief"),
            ({"expected_writes": ["lib/a"]}, "out of scope"),
            ({"stdin_path": "a.py", "stdin_content": ""}, "no stdin_gates"),
        ]:
            assert cause in await coder.refused("run_command", **{**allowed, **difference})
        (team.root / "build").rmdir()
        assert "does not exist" in await coder.refused("run_command", **allowed)
        (team.root / "build").symlink_to("src")
        assert "symlink" in await coder.refused("run_command", **allowed)

        relayed = run(await lead.nonce("reviewer"), "print('ran')", kind="command-request")
        assert "is not under" in await lead.refused("run_request", **{**relayed, "argv": ["true"]})
        assert (await lead.call("run_request", **relayed))["stdout"] == "ran\n"


async def test_output_and_time_are_bounded_and_nothing_is_left_running(team, run):
    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        nonce = await lead.nonce("coder")
        flood = await coder.call("run_command", **run(nonce, "print('x' * 20_000_000)"))
        assert (flood["exit"], flood["truncated"], len(flood["stdout"])) == (0, True, 256 * 1024)

        quick = await coder.call("run_command", **run(nonce, LINGER.format(seconds=0)))
        assert quick["exit"] == 0 and not is_locked(team.root / "build/lock")

        slow = await coder.refused("run_command", **run(nonce, LINGER.format(seconds=60), "brief"))
        assert json.loads(slow)["timed_out"] and not is_locked(team.root / "build/lock")
    assert team.actions()[-1] == "run-request-timeout"


async def test_a_running_command_blocks_only_its_own_folder_and_can_be_cancelled(team, run):
    async with (
        team.seat("orchestrator") as lead,
        team.seat("coder") as coder,
        team.seat("scribe") as scribe,
    ):
        nonce, direct = await lead.nonce("coder"), await lead.nonce("scribe")
        call = asyncio.create_task(
            coder.call("run_command", **run(nonce, LINGER.format(seconds=60)))
        )
        await until((team.root / "build/started").exists)
        assert (await coder.call("write_file", **change(nonce, "src/a.txt")))["staged"]
        assert (await scribe.call("write_file", **change(direct, "docs/a.md")))["written"]
        assert "writing now" in await scribe.refused("write_file", **change(direct, "build/a"))

        call.cancel()
        await until(lambda: team.actions()[-1] == "run-request-aborted")
        assert not is_locked(team.root / "build/lock")
        assert (await scribe.call("write_file", **change(direct, "build/a")))["written"]


async def test_control_plane_names_that_a_command_makes_are_taken_away(team, run):
    source = "import os; os.makedirs('build/a/.claude/agents'); open('build/a/kept', 'w')"
    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        result = await coder.refused("run_command", **run(await lead.nonce("coder"), source))
    assert json.loads(result)["undeclared_writes"] == ["build/a/.claude"]
    assert [path.name for path in (team.root / "build/a").iterdir()] == ["kept"]
    assert list(team.books.glob("quarantine/*/build/a/.claude/agents"))


async def test_gates_judge_content_when_staged_and_again_when_applied(team, run):
    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        nonce = await lead.nonce("coder")
        refused = await coder.refused("write_file", **change(nonce, "src/a.py", "# TODO\n"))
        assert "'no-todo'" in refused and "TODO in src/a.py" in refused
        assert (await coder.call("write_file", **change(nonce, "src/a.md", "TODO")))["gates"] == []

        run(nonce, "")
        receipt = await coder.call("write_file", **change(nonce, "src/a.py", gates=["job"]))
        assert receipt["gates"] == ["no-todo", "job"]
        run(nonce, "open('build/by-a-gate', 'w')")
        assert "Read-only" in await lead.refused("apply_staged", sid=receipt["sid"])
        run(nonce, "")
        assert (await lead.call("apply_staged", sid=receipt["sid"]))["written"]

        fed = run(nonce, "print(input())", "fed", stdin_path="a.txt")
        assert "no-todo" in await coder.refused("run_command", **fed, stdin_content="TODO")
        assert (await coder.call("run_command", **fed, stdin_content="fine"))["stdout"] == "fine\n"


@pytest.mark.usefixtures("successor")
@pytest.mark.parametrize("bwrap", [None, "echo 'bwrap: no user namespaces' >&2; exit 1"])
async def test_without_a_sandbox_commands_and_gates_are_refused(team, run, tmp_path_factory, bwrap):
    path = tmp_path_factory.mktemp("bin")
    if bwrap:
        (path / "bwrap").write_text(f"#!/bin/sh\n{bwrap}\n")
        (path / "bwrap").chmod(0o755)
    cause = "no user namespaces" if bwrap else "bwrap is not on"
    team.kill()
    async with team.seat("orchestrator", PATH=str(path)) as lead:
        nonce = await lead.nonce("reviewer")
        assert cause in await lead.refused("run_request", **run(nonce, ""))
        assert cause in await lead.refused("apply_proposal", **change(nonce, "src/a.py"))
    assert not (team.root / "src/a.py").exists()
