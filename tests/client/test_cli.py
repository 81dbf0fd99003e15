import json
import os
import pty
import signal
import sys

import pytest

from tests.client.support import agent_text, read_screen
from tests.runner.seats import change
from tests.runner.team import Team
from tests.support import SWITCH


def test_a_first_session_says_what_happened_and_what_comes_next(user):
    (user.project / "brief.json").unlink()
    assert "Next: agentteams watch" in user.cli("init", "--write-policy").stdout
    watch = user.cli("watch").stdout
    assert "claude: 2 agents" in watch
    assert "wrote .claude/agents/reviewer.md" in watch
    assert "watched, up to date" in user.cli("status", cwd=user.agents).stdout
    assert str(user.project) in user.cli("status", cwd=user.root).stdout
    assert "is on for claude" in user.cli("resolve", "--framework", "claude").stdout
    assert "No write was denied" in user.cli("preflight").stdout

    audit = user.cli("audit", ".claude/agents").stdout
    assert ["reviewer", "claude", "no", "yes"] in [line.split()[:4] for line in audit.splitlines()]
    assert "claude: 1 of 2 agents can write (orchestrator)" in audit

    assert "Not watching" in user.cli("unwatch").stdout
    assert "removed .claude/agents/reviewer.md" in user.cli("eject").stdout
    assert "wrote .claude/agents/reviewer.md" in user.cli("undo").stdout


def test_check_exits_1_on_drift_and_needs_no_daemon(lone_user):
    user = lone_user
    drift = user.cli("sync", "--check", "--no-daemon", status=1).stdout
    assert "would write .claude/agents/reviewer.md" in drift
    assert "Next: agentteams sync" in drift
    user.cli("--no-daemon", "--update")
    assert "up to date" in user.cli("sync", "--check", "--no-daemon").stdout
    user.cli("daemon", "status", status=3)


def test_the_printed_approval_works_from_anywhere(user):
    user.write_brief(**SWITCH)
    user.cli("sync")
    user.write_brief()
    held = user.cli("sync", "--project", "project", cwd=user.root, status=1).stdout
    command = held.partition("Next: ")[2].partition("  ")[0]
    assert "--approve" in command
    user.run("sh", "-c", command, cwd="/")
    user.cli("sync", "--check")


def test_paths_start_here_or_at_the_named_project(user):
    flags = ["--framework", "claude", "--dry-run", "--interop-from"]
    here = user.json(*flags, "agents", cwd=user.project / ".github")
    named = user.json(*flags, ".github/agents", "--project", user.project, cwd="/")
    assert here == named
    assert ".claude/agents/reviewer.md" in here["written"]


def test_a_refusal_goes_to_stderr_or_into_the_json(user):
    user.write_brief(write_policy="Orchestrator-Only")
    refused = user.cli("sync", status=1)
    assert not refused.stdout
    assert refused.stderr.startswith("brief.json")
    assert "fix:" in refused.stderr
    error = user.json("sync", status=1)["error"]
    assert (error["code"], error["data"]["findings"][0]["path"]) == (1001, "brief.json")
    assert user.json("sync", "--nonsense", status=2)["error"]["code"] == -32602


@pytest.mark.skipif(os.geteuid() == 0, reason="root ignores file modes")
def test_a_denied_write_exits_2(user):
    (user.project / ".claude").mkdir()
    (user.project / ".claude" / "agents").mkdir(mode=0o555)
    assert ".claude/agents" in user.cli("sync", status=2).stderr


def test_a_large_import_stays_readable(user):
    for number in range(200):
        user.write_agent(f"agent-{number}", f"read, no-such-tool-{number}")
    words = ["--interop-from", ".github/agents", "--framework", "claude"]
    assert user.cli(*words, "--dry-run", "-v").stdout.count("no-such-tool") >= 200
    assert len(user.cli(*words).stdout.splitlines()) < 30


def test_colour_is_for_terminals_and_files_cannot_use_it(user):
    (user.agents / "loud.agent.md").write_text(agent_text("read") + "\x1b]0;title\x07\n")
    coloured = user.on_terminal("sync", "--dry-run")
    assert "\x1b[32m+Do the job." in coloured
    assert "+\\x1b]0;title\\x07" in coloured
    assert "\x1b[32m" not in user.on_terminal("sync", "--dry-run", NO_COLOR="1")
    assert "\x1b" not in user.cli("sync", "--dry-run").stdout


def test_a_long_wait_shows_progress_and_ctrl_c_is_quiet(lone_user):
    user = lone_user
    pid = user.json("daemon", "start")["pid"]
    screen, tty = pty.openpty()
    os.kill(pid, signal.SIGSTOP)
    try:
        with user.start("agentteams", "audit", stderr=tty) as process:
            os.close(tty)
            read_screen(screen, until=" s)")
            process.send_signal(signal.SIGINT)
            rest = read_screen(screen)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert process.returncode == 130
    assert rest.endswith("\r\x1b[K")
    assert "\n" not in rest


def test_a_closed_pipe_is_quiet(user):
    reader, writer = os.pipe()
    os.close(reader)
    assert user.cli("--help", stdout=writer, status=141).stderr == ""
    os.close(writer)


@pytest.mark.parametrize(
    ("line", "status", "told"),
    [
        ("agentteams status >&-", 0, ""),
        ("agentteams status --no-daemon <&- 2>&-", 0, ""),
        ("agentteams status >/dev/full", 1, "No space left"),
        ("mkdir gone; cd gone; rmdir ../gone; agentteams status", 1, "folder was deleted"),
        ("agentteams audit \"$(printf 'caf\\351')\"", 2, "not UTF-8"),
        ("agentteams lsp --stdio </dev/null", 0, ""),
    ],
)
def test_odd_surroundings_give_no_traceback(user, line, status, told):
    assert told in user.run("sh", "-c", line, status=status).stderr


def test_notices_are_only_counted_when_nothing_changes(user):
    user.write_brief(**SWITCH)
    user.write_agent("coder", "read, edit")
    assert "[narrowed]" in user.cli("sync").stdout
    again = user.cli("sync").stdout
    assert "[narrowed]" not in again
    assert "(--verbose lists them)" in again
    assert "[narrowed]" in user.cli("sync", "-v").stdout


def test_an_overwrite_says_how_to_take_it_back(user):
    user.cli("sync")
    edited = user.project / ".claude" / "agents" / "reviewer.md"
    edited.write_text("Mine.\n")
    assert "Next: agentteams sync --overwrite" in user.cli("sync", status=1).stdout
    assert "agentteams undo" in user.cli("sync", "--overwrite").stdout
    user.cli("undo")
    assert edited.read_text() == "Mine.\n"


async def test_an_operator_reviews_staged_work(project):
    team = Team(project)
    async with team.seat("orchestrator") as orchestrator, team.seat("coder") as coder:
        nonce = await orchestrator.nonce("coder")
        new = (await coder.call("write_file", **change(nonce, "src/new.py")))["sid"]
        old = (await coder.call("write_file", **change(nonce, "src/app.py", old="old\n")))["sid"]
    project.write("src/app.py", "changed meanwhile\n")

    listed = project.run("staged", "list").stdout.splitlines()
    assert listed[1].split()[:4] == [new, "coder", "write", "src/new.py"]
    assert f"+new\nNext: agentteams staged apply {new}" in project.run("staged", "show", new).stdout
    assert "Applied coder's change to src/new.py" in project.run("staged", "apply", new).stdout
    assert f"Next: agentteams staged reject {old}" in project.run("staged", "show", old).stdout
    assert "Rejected coder's change" in project.run("staged", "reject", old).stdout
    assert "No change is waiting" in project.run("staged", "list").stdout
    assert "The ledger is intact" in project.run("ledger", "verify").stdout


def test_events_follow_a_save_and_end_with_the_daemon(lone_user):
    user = lone_user
    user.cli("watch")
    with (
        user.start("agentteams", "events", "--json") as machine,
        user.start("agentteams", "events") as person,
    ):
        try:
            snapshot = json.loads(machine.stdout.readline())
            assert "watched" in person.stdout.readline()
            user.write_agent("reviewer", "read")
            event = next(e for e in map(json.loads, machine.stdout) if e["kind"] == "rendered")
            assert event["instance"] == snapshot["instance"]
            assert any("wrote .claude/agents/reviewer.md" in line for line in person.stdout)
        finally:
            user.cli("daemon", "stop")
        assert "The daemon stopped" in person.stderr.read()
    assert (machine.returncode, person.returncode) == (3, 3)


def test_preview_shows_the_rendering_and_writes_nothing(user):
    before = user.files()
    shown = user.cli("preview", "reviewer.agent.md", cwd=user.agents).stdout
    assert "==> .claude/agents/reviewer.md (claude)" in shown
    assert "name: reviewer" in shown
    assert "missing.md: No such file" in user.cli("preview", "missing.md", status=1).stderr
    assert user.files() == before


def test_schema_describes_the_brief(user):
    assert "write_policy" in user.cli("schema").stdout


def test_launch_becomes_the_host(user):
    user.write_brief(**SWITCH)
    user.cli("sync")
    host = user.root / "bin" / "claude"
    host.parent.mkdir()
    host.write_text('#!/bin/sh\necho "$@"\nexit 7\n')
    host.chmod(0o755)
    user.env["PATH"] = os.pathsep.join([str(host.parent), user.env["PATH"]])
    assert "--json a b" in user.cli("launch", "claude", "--", "--json", "a b", status=7).stdout
    assert str(host) in user.json("launch", "claude")["argv"]


def test_launch_names_a_missing_host(user):
    words = [sys.executable, "-m", "agentteams_client", "launch", "codex"]
    assert "not on your PATH" in user.run(*words, env={**user.env, "PATH": ""}, status=1).stderr


def test_status_imports_nothing_slow(user):
    user.cli("daemon", "start")
    probe = """if True:
        import sys
        before = set(sys.modules)
        from agentteams_client.cli import main
        main()
        print(*set(sys.modules) - before, file=sys.stderr)
    """
    imported = set(user.run(sys.executable, "-c", probe, "status").stderr.split())
    assert "agentteams_client.connection" in imported
    assert not imported & {"typing", "argparse", "dataclasses", "subprocess", "asyncio", "pathlib"}
