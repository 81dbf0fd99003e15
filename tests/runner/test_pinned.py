"""The pinned scripts, started as hosts start them, with no daemon."""

import json
import os
import subprocess

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from agentteamsd import pinned


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "my café"
    (root / pinned.FOLDER).mkdir(parents=True)
    (root / "src/deep").mkdir(parents=True)
    for path in pinned.PATHS:
        (root / path).write_bytes(pinned.script(path))
    return root


def gate(python, cwd, event, **env):
    text = event if isinstance(event, str) else json.dumps(event)
    argv = [python, *pinned.arguments(pinned.GATE)]
    return subprocess.run(argv, cwd=cwd, env=env, input=text, capture_output=True, text=True)


SUBAGENT_WRITE = {"tool_name": "Write", "agent_id": "a1"}
MAIN_WRITE = {"tool_name": "Write", "tool_input": {"agent_id": "only an argument"}}


def test_the_gate_lets_subagents_read_and_the_main_thread_do_anything(python, root):
    def status(tool):
        return gate(python, root / "src/deep", {"tool_name": tool, "agent_id": "a1"}).returncode

    for tool in ("Read", "Grep", "TaskUpdate", "mcp__agentteams_runner__write_file"):
        assert status(tool) == 0, tool
    for tool in ("Bash", "Agent", "Skill", "mcp__agentteams_orchestrator__apply_staged"):
        assert status(tool) == 2, tool
    assert status("mcp__agentteams_runner__other__write") == 2
    assert "only the orchestrator" in gate(python, root, SUBAGENT_WRITE).stderr
    assert gate(python, root, MAIN_WRITE).returncode == 0


@pytest.mark.parametrize("event", ["", "[]", "{}", '{"tool_name": 1}'])
def test_the_gate_fails_closed(python, root, event):
    result = gate(python, root, event)
    assert result.returncode == 2 and "could not read" in result.stderr


def test_an_edited_script_never_runs(python, root):
    (root / pinned.GATE).write_bytes(b"print('ran')\n" + pinned.script(pinned.GATE))
    result = gate(python, root, MAIN_WRITE)
    assert (result.returncode, result.stdout) == (2, "")
    assert "agentteams sync" in result.stderr


def test_other_files_of_that_name_are_passed_over(python, root):
    for folder in ("src", "src/deep"):
        (root / folder / pinned.FOLDER).mkdir(parents=True)
    (root / "src" / pinned.GATE).write_text("")
    os.mkfifo(root / "src/deep" / pinned.GATE)
    assert "only the orchestrator" in gate(python, root / "src/deep", SUBAGENT_WRITE).stderr


def test_a_crlf_checkout_runs(python, root):
    (root / pinned.GATE).write_bytes(pinned.script(pinned.GATE).replace(b"\n", b"\r\n"))
    assert gate(python, root, MAIN_WRITE).returncode == 0


def test_a_session_whose_shell_left_the_project_is_not_locked_out(python, root):
    assert gate(python, root.parent, MAIN_WRITE, CLAUDE_PROJECT_DIR=str(root)).returncode == 0


@pytest.mark.parametrize("path", sorted(pinned.PATHS))
def test_the_arguments_hold_nothing_that_hosts_interpret(path):
    text = " ".join(pinned.arguments(path))
    assert not [mark for mark in ("---", "{", "$", "\n", "'") if mark in text]


def server(python, root, script, *arguments):
    return stdio_client(
        StdioServerParameters(
            command=python,
            args=[*pinned.arguments(script), *arguments],
            cwd=root / "src/deep",
            env={"AGENTTEAMS_HOME": str(root.parent / "h")},
        )
    )


async def test_without_a_daemon_the_shim_says_what_to_do(python, root):
    async with (
        server(python, root, pinned.SHIM, "--agent", "coder") as streams,
        ClientSession(*streams) as session,
    ):
        await session.initialize()
        [tool] = (await session.list_tools()).tools
        assert "agentteams sync" in tool.description
        result = await session.call_tool(tool.name, {})
        assert result.is_error and "agentteams sync" in result.content[0].text


@pytest.mark.parametrize(
    ("script", "arguments"), [(pinned.SHIM, ["--agent", "coder"]), (pinned.READER, [])]
)
def test_a_server_outlives_bad_messages(python, root, script, arguments):
    lines = ["{", "[]", '{"id": 1, "method": "nope"}', '{"id": 2, "method": "ping"}']
    argv = [python, *pinned.arguments(script), *arguments]
    output = subprocess.check_output(argv, cwd=root, input="\n".join(lines), text=True)
    *errors, pong = map(json.loads, output.splitlines())
    assert [answer["error"]["code"] for answer in errors] == [-32700, -32600, -32601]
    assert pong == {"jsonrpc": "2.0", "id": 2, "result": {}}


async def test_the_reader_reads_the_project_and_nothing_else(python, root):
    (root / "src/app.py").write_bytes(b"\xef\xbb\xbfone\r\nneedle\r\nthree\r\n")
    (root / "src/long.txt").write_text("x\n" * 3000)
    (root / "src/image.png").write_bytes(b"needle\0")
    (root / ".ENV").write_text("needle")
    (root.parent / "outside.txt").write_text("needle")
    (root / "src/out").symlink_to(root.parent / "outside.txt")
    (root / "src/innocent").symlink_to(root / ".ENV")
    os.mkfifo(root / "src/pipe")

    async with (
        server(python, root, pinned.READER, "--root", ".") as streams,
        ClientSession(*streams) as session,
    ):

        async def call(tool, *, fails=False, **arguments):
            result = await session.call_tool(tool, arguments)
            assert result.is_error is fails
            return result.content[0].text

        await session.initialize()
        names = [tool.name for tool in (await session.list_tools()).tools]
        assert names == ["read_file", "list_dir", "find", "grep", "stat"]
        assert await call("read_file", path="src/app.py") == "one\nneedle\nthree"
        assert await call("read_file", path=str(root / "src/app.py"), offset=2, limit=1) == "needle"
        assert "Cut after line 2000" in await call("read_file", path="src/long.txt")
        assert await call("list_dir") == "src/"
        assert await call("find", pattern="**/*.py") == "src/app.py"
        assert await call("grep", pattern="^need") == "src/app.py:2:needle"
        assert json.loads(await call("stat", path="src/long.txt"))["size"] == 6000
        for path, cause in {
            "../outside.txt": "outside the project",
            "src/out": "outside the project",
            ".ENV": "secrets",
            "src/innocent": "secrets",
            "src/pipe": "not a regular file",
            "src/none": "No such file",
        }.items():
            assert cause in await call("read_file", path=path, fails=True)
        assert "Bad arguments" in await call("grep", pattern="(", fails=True)
