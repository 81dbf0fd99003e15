import json
import os
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentteamsd.disk.state import project_lock
from agentteamsd.model import requests
from agentteamsd.service import previewing
from agentteamsd.service.service import Service
from tests.rpc.support import request
from tests.support import SWITCH, claude_agent, codes, copilot_agent, until

REVIEWER = ".github/agents/reviewer.agent.md"
HEAD = "---\ndescription: An agent\n"
MARKED = {
    # situation: (path, text, the finding's code, its line from 0, the text that it marks)
    "a flow list": (REVIEWER, copilot_agent("read, serach"), "unknown-tool", 2, "serach"),
    "a block list": (
        REVIEWER,
        f"{HEAD}tools:\n- read\n- serach\n---\n",
        "unknown-tool",
        4,
        "serach",
    ),
    "a name inside another": (REVIEWER, copilot_agent("search, sear"), "unknown-tool", 2, "sear"),
    "CRLF and a BOM": (
        REVIEWER,
        "\ufeff" + copilot_agent("read, serach").replace("\n", "\r\n"),
        "unknown-tool",
        2,
        "serach",
    ),
    "a key": (
        "brief.json",
        '\ufeff{"é": 1, "write-policy": 1}',
        "brief-spelling",
        0,
        "write-policy",
    ),
    "a value": ("brief.json", '{\n"write_policy": "Default"}', "brief-spelling", 1, "Default"),
    "broken JSON": ("brief.json", '{\n"a" 1\n}', "bad-json", 1, '"a" 1'),
}


def preview(project, text, path=REVIEWER, **params):
    return project.call("preview", path=path, text=text, **params)


def marked(text, finding):
    start, end = finding["range"]["start"], finding["range"]["end"]
    return text.split("\n")[start["line"]][start["character"] : end["character"]]


def let_settle(folder):
    """Only a folder whose timestamp has stood for a moment is trusted."""
    until(lambda: time.time() - folder.stat().st_ctime > 0.03)


@pytest.mark.parametrize("slug", ["orchestrator", "coder"])
@pytest.mark.parametrize(
    ("targets", "keys"), [(("claude", "codex"), SWITCH), (("goose", "gemini", "opencode"), {})]
)
def test_it_shows_what_saving_would_write_and_writes_nothing(project, slug, targets, keys):
    path, before = f".github/agents/{slug}.agent.md", project.team(targets, **keys).files()
    text = copilot_agent("read, edit, agent", "Unsaved.", "agents: [reviewer, nobody]\n")
    shown = preview(project, text, path)["rendered"]
    assert project.files() == before
    project.write(path, text)
    project.call("sync")
    assert tuple(shown) == targets
    for rendition in shown.values():
        assert rendition["text"] == project.read(rendition["path"])


@pytest.mark.parametrize("situation", MARKED)
def test_a_finding_marks_the_text_at_fault(project, situation):
    path, text, code, line, subject = MARKED[situation]
    (finding,) = [each for each in preview(project, text, path)["findings"] if each["code"] == code]
    assert (finding["range"]["start"]["line"], marked(text, finding)) == (line, subject)


def test_the_quick_fix_for_a_missing_sandbox_makes_the_brief_valid(project):
    sync = {"source": "agents", "targets": ["claude", "codex"]}
    text = json.dumps({"sync": sync, "write_policy": "orchestrator-only"})
    (finding,) = preview(project, text, "brief.json")["findings"]
    fixed = text.replace(finding["edit"]["old"], finding["edit"]["new"])
    assert preview(project, fixed, "brief.json")["findings"] == []


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    path=st.sampled_from([REVIEWER, "brief.json", ".claude/agents/a.md", ".codex/agents/a.toml"]),
    cut=st.integers(0, 80),
    typed=st.text("-:[]{}\"',#\n\r\t é🙂\0\u2028", max_size=4),
)
def test_half_typed_text_gets_ranges_inside_it(project, path, cut, typed):
    whole = json.dumps(SWITCH, indent=1) if path == "brief.json" else copilot_agent("read, x")
    text = whole[:cut] + typed + whole[cut + 2 :]
    for finding in preview(project, text, path)["findings"]:
        start, end = finding["range"]["start"], finding["range"]["end"]
        assert len(marked(text, finding)) == end["character"] - start["character"]


def test_it_needs_no_brief_and_knows_what_is_no_agent(project):
    assert set(preview(project, copilot_agent())["rendered"]) == {"copilot-vscode", "claude"}
    assert set(preview(project, copilot_agent(), frameworks=["cursor"])["rendered"]) == {"cursor"}
    for path in ("README.md", ".github/agents/references/notes.md"):
        assert preview(project, copilot_agent(), path)["kind"] == "other"


async def test_it_does_not_wait_for_the_writer(project, ws):
    root = str(project.team().root)
    with project_lock(root):
        await ws.raw.send_json(request("sync", "queued", project=root))
        assert (await ws.call("preview", project=root, path=REVIEWER, text=""))["kind"] == "agent"
        assert not (project / ".claude").exists()
    assert (await ws.receive())["id"] == "queued"


def test_a_teammate_counts_as_soon_as_its_file_is_there(project):
    project.team()
    text = copilot_agent("agent", extra="agents: [scribe]\n")
    for change, dangling in [
        (lambda: None, True),
        (lambda: project.agent("scribe"), False),
        ((project / ".github/agents/scribe.agent.md").unlink, True),
    ]:
        change()
        assert ("dangling-agent" in codes(preview(project, text))) is dangling
        let_settle(project / ".github/agents")
        assert ("dangling-agent" in codes(preview(project, text))) is dangling


@pytest.mark.parametrize("in_the_editor", [True, False])
def test_a_name_edited_in_place_is_seen(project, in_the_editor):
    one, two = ".claude/agents/one.md", ".claude/agents/two.md"
    project.write(one, claude_agent("one"))
    project.write(two, claude_agent("two"))
    let_settle(project / ".claude/agents")

    def clashes():
        return "duplicate-agent" in codes(preview(project, claude_agent("one"), one))

    assert not clashes()
    if in_the_editor:
        assert "duplicate-agent" in codes(preview(project, claude_agent("one"), two))
    (project / two).write_text(claude_agent("one"))
    assert clashes() if in_the_editor else until(clashes)


async def test_a_keystroke_looks_at_no_teammates_file(project, monkeypatch):
    for number in range(50):
        project.agent(f"teammate-{number}")
    let_settle(project.team() / ".github/agents")
    service = Service(project.daemon.home, resident=False)
    keystroke = requests.Preview(str(project.root), REVIEWER, copilot_agent())
    monkeypatch.setattr(previewing, "_REFRESH_NS", previewing._EXPIRY_NS)
    first = await previewing.preview(service, keystroke)

    looked_at, lstat = [], os.lstat
    monkeypatch.setattr(os, "lstat", lambda path, **at: looked_at.append(path) or lstat(path, **at))
    assert await previewing.preview(service, keystroke) == first
    assert looked_at
    assert "teammate-" not in str(looked_at)
