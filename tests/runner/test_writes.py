"""Writes, from an agent's tool call to the file, through the real daemon."""

import asyncio
import copy
import os

import pytest

from tests.runner.seats import base, change
from tests.support import Refused

OLD = "old\n"


async def test_a_staged_write_changes_the_file_only_once_applied(team, python):
    app = team.root / "src/app.py"
    app.chmod(0o755)
    async with team.seat("orchestrator", python=python) as lead, team.seat("coder") as coder:
        nonce = await lead.nonce("coder")
        read = await coder.call("read_file_hashed", path="src/app.py")
        assert (read["content"], read["base_sha256"]) == (OLD, base(OLD))
        receipt = await coder.call("write_file", **change(nonce, "src/app.py", "né\n", OLD))
        sid = receipt["sid"]
        assert (receipt["staged"], receipt["written"], app.read_text()) == (True, False, OLD)
        assert (await coder.call("request_status", request_id=sid))["status"] == "staged"

        [entry] = (await lead.call("list_staged"))["staged"]
        assert (entry["sid"], entry["agent"], entry["bytes"]) == (sid, "coder", 4)
        assert "-old\n+né\n" in (await lead.call("show_staged", sid=sid))["diff"]
        assert (await lead.call("apply_staged", sid=sid))["written"]

        assert (app.read_text(), app.stat().st_mode & 0o777) == ("né\n", 0o755)
        assert "Nothing is staged" in await lead.refused("apply_staged", sid=sid)
        assert (await coder.call("request_status", request_id=sid))["status"] == "applied"
        assert await lead.call("verify_ledger") == {"ok": True, "rows": 4, "findings": []}
    assert not any(nonce in path.read_text() for path in team.books.rglob("*.json*"))


async def test_each_seat_has_its_own_tools_and_no_others(team):
    async with (
        team.seat("orchestrator") as lead,
        team.seat("scribe") as scribe,
        team.seat("coder", "--tools", "run_command,apply_staged") as narrowed,
    ):
        assert await lead.tools() == [
            *("issue_dispatch", "apply_proposal", "run_request", "list_staged"),
            *("show_staged", "apply_staged", "reject_staged", "verify_ledger"),
        ]
        assert await scribe.tools() == ["write_file", "delete_file", "read_file_hashed"]
        assert await narrowed.tools() == ["run_command"]
        assert "not granted" in await scribe.refused("issue_dispatch", agent="scribe")
        assert "not granted" in await narrowed.refused("apply_staged", sid="0" * 32)
        assert "neither a grant" in await lead.refused("issue_dispatch", agent="nobody")
        for tool in (await lead.session.list_tools()).tools:
            assert tool.input_schema["type"] == "object" and "$ref" not in str(tool.input_schema)


def test_the_agents_channel_offers_no_method_of_the_operators(team):
    channel = copy.copy(team.project.daemon)
    channel.socket = team.home / "runner.sock"
    assert channel.call("tools.list", project=str(team.root), agent="coder")["tools"]
    for method in team.project.daemon.call("rpc.discover")["methods"]:
        with pytest.raises(Refused, match="Method not found"):
            channel.call(method["name"], project=str(team.root))


async def test_the_reference_page_names_every_tool(team):
    page = team.project.read(".claude/agents/references/write-policy.reference.md")
    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        for name, seat in {"agentteams_orchestrator": lead, "agentteams_runner": coder}.items():
            [row] = [line for line in page.splitlines() if line.startswith(f"| `{name}`")]
            assert set(row.split("`")[3::2]) == set(await seat.tools())


async def test_refusals_give_the_reason_and_change_nothing(team, tmp_path_factory):
    root, outside = team.root, tmp_path_factory.mktemp("outside")
    (root / "src/out").symlink_to(outside)
    (root / "src/to-docs").symlink_to("../docs")
    (root / "src/to-claude").symlink_to("../.claude")
    (root / ".mcp.json").symlink_to("src/servers.json")
    (root / "src/latin.txt").write_bytes(b"caf\xe9")
    os.mkfifo(root / "src/pipe")
    causes = {
        "src/app.py": "stale",
        "docs/a.md": "outside the write_scopes",
        "src/to-docs/a.md": "outside the write_scopes",
        "src/out/a.py": "outside the project",
        "src/../../a.py": '".." segment',
        str(root / "src/a.py"): "root",
        "src\\a.py": "backslash",
        "src/.cl\u200caude/a": "invisible",
        "brief.json": "is the brief",
        ".github/agents/coder.agent.md": "source folder",
        "src/to-claude/settings.json": "control plane",
        "src/lib/.Claude/agents/a.md": "control plane",
        "src/lib/.mcp.json": "control plane",
        "src/servers.json": ".mcp.json is a symlink to it",
        "src/GEN/a.py": "protected_paths",
        "src/latin.txt": "not UTF-8",
        "src/pipe": "not a regular file",
        "src/app.py/a.py": "Not a directory",
    }
    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        nonce = await lead.nonce("coder")
        for path, cause in causes.items():
            assert cause in await coder.refused("write_file", **change(nonce, path)), path
        for arguments, cause in [
            (change(await lead.nonce("scribe"), "src/a.py"), "another agent"),
            (change("made up", "src/a.py"), "unknown"),
            (change(nonce, "src/a.py", "é" * (128 * 1024 + 1)), "256 KiB"),
            (change(nonce, "src/a.py", rationale=" "), "rationale"),
            (change(nonce, "src/a.py", mode="755"), "unknown field"),
            (change(nonce, "src/a.py", gates=["none"]), "no gate named"),
        ]:
            assert cause in await coder.refused("write_file", **arguments)
        assert await lead.call("list_staged") == {"staged": []}
    assert not list(outside.iterdir())
    assert team.actions().count("stage-proposal-refused") == len(causes) + 4


async def test_secrets_cannot_be_read(team):
    (team.root / ".env").write_text("TOKEN=1")
    (team.root / "src/innocent").symlink_to("../.env")
    async with team.seat("coder") as coder:
        by_name = (".env", "src/innocent", ".git/config", "src/tls.PEM")
        for path in (*by_name, "private/notes.txt", "src/a.secret"):
            assert "secrets" in await coder.refused("read_file_hashed", path=path)
        assert (await coder.call("read_file_hashed", path="src/none"))["base_sha256"] == "absent"


async def test_a_direct_grant_writes_at_once_but_stages_deletions(team):
    page = team.root / "docs/new/page.md"
    async with team.seat("orchestrator") as lead, team.seat("scribe") as scribe:
        nonce = await lead.nonce("scribe")
        assert (await scribe.call("write_file", **change(nonce, "docs/new/page.md")))["written"]
        arguments = {"path": "docs/new/page.md", "base_sha256": base("new\n"), "rationale": "old"}
        receipt = await scribe.call("delete_file", dispatch=nonce, **arguments)
        assert page.read_text() == "new\n"
        await lead.call("apply_staged", sid=receipt["sid"])
        assert not page.exists()

        for number in range(8):
            await scribe.call("write_file", **change(nonce, f"docs/{number}.md"))
        assert "used up" in await scribe.refused("write_file", **change(nonce, "docs/more.md"))


async def test_refusals_wear_a_nonce_out(team):
    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        nonce = await lead.nonce("coder")
        for _ in range(100):
            await coder.refused("write_file", **change(nonce, "docs/a.md"))
        assert "too many" in await coder.refused("write_file", **change(nonce, "src/a.py"))


async def test_the_orchestrator_relays_for_an_agent_with_no_tools(team):
    async with team.seat("orchestrator") as lead:
        issued = await lead.call("issue_dispatch", agent="Reviewer", paths=["src/app.py"])
        assert issued["base_sha256"] == {"src/app.py": base(OLD)}
        proposal = change(issued["dispatch"], "src/app.py", old=OLD, kind="change-proposal")
        assert "another agent" in await lead.refused("apply_proposal", **proposal, agent="coder")
        granted = {**proposal, "dispatch": await lead.nonce("coder")}
        assert "holds a grant" in await lead.refused("apply_proposal", **granted)
        assert (await lead.call("apply_proposal", **proposal, agent="Reviewer"))["written"]

        deletion = change(issued["dispatch"], "src/app.py", None, "new\n", kind="delete-proposal")
        assert (await lead.call("apply_proposal", **deletion))["staged"]
    assert (team.root / "src/app.py").read_text() == "new\n"


async def test_of_racing_writes_from_one_base_exactly_one_lands(team):
    async with team.seat("orchestrator") as lead, team.seat("scribe") as scribe:
        nonce = await lead.nonce("scribe")
        calls = [change(nonce, "docs/a.md", str(number)) for number in range(8)]
        results = await asyncio.gather(*(scribe.session.call_tool("write_file", c) for c in calls))
        [winner] = [number for number, result in enumerate(results) if not result.is_error]
        assert (team.root / "docs/a.md").read_text() == str(winner)
        assert (await lead.call("verify_ledger"))["ok"]


async def test_the_operator_reviews_and_a_later_edit_is_never_overwritten(team):
    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        nonce = await lead.nonce("coder")
        first = await coder.call("write_file", **change(nonce, "src/app.py", "old\r\n", OLD))
        second = await coder.call("write_file", **change(nonce, "src/b.py"))
        listed = team.rpc("staged.list")["staged"]
        assert [entry["sid"] for entry in listed] == [first["sid"], second["sid"]]
        assert "CRLF" in team.rpc("staged.show", sid=first["sid"])["diff"]

        (team.root / "src/app.py").write_text("mine\n")
        assert team.rpc("staged.show", sid=first["sid"])["stale"]
        with pytest.raises(Refused, match="stale"):
            team.rpc("staged.apply", sid=first["sid"])
        team.rpc("staged.reject", sid=first["sid"], reason="overtaken")
        status = await coder.call("request_status", request_id=first["sid"])
        assert (status["status"], status["reason"]) == ("rejected", "overtaken")
        assert team.rpc("staged.apply", sid=second["sid"])["written"]
    assert (team.root / "src/app.py").read_text() == "mine\n"
    assert (team.root / "src/b.py").read_text() == "new\n"


@pytest.mark.usefixtures("successor")
async def test_nonces_and_staged_work_outlive_the_daemon_which_the_shim_restarts(team, python):
    async with team.seat("orchestrator") as lead, team.seat("coder", python=python) as coder:
        nonce = await lead.nonce("coder")
        receipt = await coder.call("write_file", **change(nonce, "src/a.py"))
        team.kill()
        await coder.call("write_file", **change(nonce, "src/b.py"))
        await lead.call("apply_staged", sid=receipt["sid"])
        assert (await lead.call("verify_ledger"))["ok"]
    assert (team.root / "src/a.py").read_text() == "new\n"


async def test_the_operator_needs_no_daemon_to_review(team):
    def operator(*words):
        return team.project.run(*words, "--no-daemon")

    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        write = change(await lead.nonce("coder"), "src/app.py", old=OLD)
        sid = (await coder.call("write_file", **write))["sid"]
        assert "-old\n+new\n" in operator("staged", "show", sid).stdout
        assert operator("staged", "apply", sid).returncode == 0
        assert (await coder.call("request_status", request_id=sid))["status"] == "applied"
        assert await lead.call("verify_ledger") == {"ok": True, "rows": 3, "findings": []}


async def test_only_the_approved_brief_counts(team):
    wider = {**team.brief["agent_policies"], "coder": {"write_scopes": ["src/", "docs/"]}}
    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        write = change(await lead.nonce("coder"), "docs/a.md")
        team.sync(agent_policies=wider, approve=False)
        assert "write_scopes" in await coder.refused("write_file", **write)
        team.sync(agent_policies=wider)
        assert (await coder.call("write_file", **write))["staged"]


async def test_revoking_a_grant_voids_its_work_for_good(team):
    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        nonce = await lead.nonce("coder")
        sid = (await coder.call("write_file", **change(nonce, "src/a.py")))["sid"]
        team.sync(mcp_grants={})
        assert "no grant" in await coder.refused("write_file", **change(nonce, "src/b.py"))
        assert "nonce" in await lead.refused("apply_proposal", **change(nonce, "src/b.py"))
        assert await lead.call("list_staged") == {"staged": []}

        team.sync()
        assert "void" in await coder.refused("write_file", **change(nonce, "src/b.py"))
        assert "void" in await lead.refused("apply_staged", sid=sid)
        assert (await coder.call("request_status", request_id=sid))["status"] == "void"


async def test_an_altered_staged_record_is_not_applied(team):
    async with team.seat("orchestrator") as lead, team.seat("coder") as coder:
        sid = (await coder.call("write_file", **change(await lead.nonce("coder"), "src/a")))["sid"]
        record = team.books / "staged" / f"{sid}.json"
        record.write_text(record.read_text().replace("new", "odd"))
        assert "altered" in await lead.refused("apply_staged", sid=sid)
    assert not (team.root / "src/a").exists()


async def test_a_truncated_ledger_is_reported_and_stops_the_runner(team):
    async with team.seat("orchestrator") as lead, team.seat("scribe") as scribe:
        nonce = await lead.nonce("scribe")
        await scribe.call("write_file", **change(nonce, "docs/a.md"))
        ledger = team.books / "ledger.jsonl"
        ledger.write_bytes(ledger.read_bytes().splitlines(keepends=True)[0])
        assert "damaged" in await scribe.refused("write_file", **change(nonce, "docs/b.md"))
        assert "truncated" in await lead.refused("verify_ledger")
        assert not team.rpc("ledger.verify")["ok"]
        assert not (team.root / "docs/b.md").exists()

        team.books.rename(team.books.with_name("aside"))
        await scribe.call("write_file", **change(await lead.nonce("scribe"), "docs/b.md"))
        assert team.rpc("ledger.verify") == {"ok": True, "rows": 2, "findings": []}
