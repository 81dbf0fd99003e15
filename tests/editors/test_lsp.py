import pytest

from tests.client.support import agent_text
from tests.editors.editor import Editor
from tests.support import SWITCH

MISSPELT_BRIEF = '{"name": "é🙂\u2028", "write-policy": "orchestrator-only"}\r\n'
UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@pytest.fixture
def editor(user):
    with Editor(user) as editor:
        yield editor


def test_diagnostics_follow_the_unsaved_text_and_nothing_is_written(user, editor):
    before = user.files()
    path = user.agents / "new agent.agent.md"
    found = editor.type(path, agent_text("read, no-such-tool"))
    (lost,) = [each for each in found if each["code"] == "unknown-tool"]
    assert lost["range"] == {
        "start": {"line": 2, "character": 14},
        "end": {"line": 2, "character": 26},
    }
    assert editor.type(path, agent_text("read")) == []
    assert editor.type(user.project / "README.md", "# Hello\n") == []
    assert user.files() == before


@pytest.mark.parametrize("encoding", UNITS)
def test_a_quick_fix_lands_in_the_editors_own_units(user, encoding):
    brief = user.project / "brief.json"
    with Editor(user, encoding) as editor:
        assert editor.type(brief, MISSPELT_BRIEF)[0]["severity"] == 1
        (action,) = editor.ask("codeAction", brief)
    (edit,) = action["edit"]["changes"][brief.as_uri()]
    codec, size = UNITS[encoding]
    start, end = (edit["range"][side]["character"] * size for side in ("start", "end"))
    raw = MISSPELT_BRIEF.encode(codec)
    fixed = raw[:start].decode(codec) + edit["newText"] + raw[end:].decode(codec)
    assert fixed == MISSPELT_BRIEF.replace("write-policy", "write_policy")


def test_hover_tells_what_the_agent_can_do_under_the_brief_as_it_is_now(user, editor):
    path = user.agents / "reviewer.agent.md"
    editor.type(path, agent_text("read, edit"))
    assert "**claude**: can write" in editor.ask("hover", path)["contents"]["value"]
    user.write_brief(**SWITCH)
    assert "**claude**: cannot write" in editor.ask("hover", path)["contents"]["value"]


def test_tools_are_completed_only_in_the_tool_list(user, editor):
    path = user.agents / "reviewer.agent.md"
    editor.type(path, agent_text("read, se"))
    items = {item["label"]: item for item in editor.ask("completion", path, 2, 16)}
    assert items["search"]["textEdit"]["range"]["start"] == {"line": 2, "character": 14}
    assert editor.ask("completion", path, 1, 14) == []
    assert editor.ask("completion", path, 5, 2) == []


def test_brief_keys_are_completed_in_an_unfinished_brief(user, editor):
    path = user.project / "brief.json"
    editor.type(path, '{\n  "wri\n  "sync": "\n}')
    assert "write_policy" in [item["label"] for item in editor.ask("completion", path, 1, 6)]
    assert editor.ask("completion", path, 2, 11) == []


def test_a_generated_file_warns_and_leads_to_its_source(user, editor):
    user.cli("sync")
    path = user.project / ".claude" / "agents" / "reviewer.md"
    assert 2 in [each["severity"] for each in editor.type(path, path.read_text())]
    assert editor.ask("definition", path)["uri"] == (user.agents / "reviewer.agent.md").as_uri()


def test_it_needs_no_brief_and_outlives_the_daemon(lone_user):
    (lone_user.project / "brief.json").unlink()
    path, broken = lone_user.agents / "reviewer.agent.md", "---\ntools: [read\n---\n"
    with Editor(lone_user) as editor:
        found = editor.type(path, broken)
        assert found
        assert lone_user.json("daemon", "stop") == {"stopped": True}
        assert editor.type(path, broken) == found


def test_a_daemon_that_cannot_start_is_reported_once(lone_user):
    lone_user.home.mkdir()
    lone_user.home.chmod(0o777)
    with Editor(lone_user) as editor:
        for text in ("a", "ab"):
            assert editor.type(lone_user.agents / "reviewer.agent.md", text) == []
    lone_user.home.chmod(0o700)
    (message,) = editor.messages
    assert "Other users can write" in message["params"]["message"]
