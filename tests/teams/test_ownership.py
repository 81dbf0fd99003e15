"""Whose file is it? What `import` and `sync` do with each file that they find."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import SWITCH, Project, Refused, claude_agent, codes

SOURCE, CODER = ".github/agents/coder.agent.md", ".claude/agents/coder.md"
LOG = ".claude/agents/references/build-log.json"


def as_wanted(project):
    pass


def outdated(project):
    project.agent("coder", body="New.")


def retired(project):
    (project / SOURCE).unlink()


def edited(project):
    project.write(CODER, project.read(CODER) + "Mine.\n")


def retired_but_edited(project):
    edited(project)
    retired(project)


def never_ours(project):
    edited(project)
    (project / LOG).unlink()


def checked_out_with_crlf(project):
    project.write(CODER, project.read(CODER).replace("\n", "\r\n"))


CASES = {
    # situation: (import, sync, either with --overwrite)
    as_wanted: ("unchanged", "unchanged", "unchanged"),
    checked_out_with_crlf: ("unchanged", "unchanged", "unchanged"),
    outdated: ("skipped", "written", "written"),
    retired: ("skipped", "removed", "removed"),
    edited: ("skipped", "conflicts", "written"),
    retired_but_edited: ("skipped", "conflicts", "removed"),
    never_ours: ("skipped", "conflicts", "written"),
}


def run(project, method, **flags):
    if method == "sync":
        return project.call("sync", **flags)["teams"]["claude"]
    return project.call("import", interop_from=".github/agents", framework="claude", **flags)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("method", ["import", "sync"])
@pytest.mark.parametrize("situation", CASES)
def test_only_our_own_output_is_replaced(project, situation, method, overwrite):
    project.team().call("sync")
    project.write(".claude/agents/theirs.md", claude_agent("theirs", "Bash"))
    situation(project)
    before = project.files()
    result = run(project, method, overwrite=overwrite)

    expected = CASES[situation][2 if overwrite else method == "sync"]
    outcomes = ("unchanged", "written", "removed", "skipped", "conflicts")
    assert [outcome for outcome in outcomes if CODER in result[outcome]] == [expected]
    after = project.files()
    assert after[".claude/agents/theirs.md"] == before[".claude/agents/theirs.md"]
    if expected in ("written", "removed"):
        assert after.get(CODER) != before[CODER]
        assert before[CODER] in [Path(backup).read_bytes() for backup in result["backups"]]
    else:
        assert after[CODER] == before[CODER]


def test_equal_input_gives_equal_bytes_anywhere(project, tmp_path):
    targets = ["claude", "codex", "goose", "cursor"]
    project.team(targets, **SWITCH, write_policy_frameworks=["claude", "codex"])
    twin = Project(shutil.copytree(project.root, tmp_path / "twin"), project.daemon)
    project.call("sync")
    assert twin.run("sync", "--no-daemon").returncode == 0
    ours, theirs = project.files(), twin.files()
    assert {path for path in ours | theirs if ours.get(path) != theirs.get(path)} == {
        ".claude/settings.local.json"
    }


def test_another_generators_keys_are_kept(project):
    theirs = {"schema_version": "1.5", "files_written": ["x.md"], "größe": 1.0}
    project.team().write(LOG, theirs)
    project.call("sync")
    assert json.loads(project.read(LOG)).items() > theirs.items()


@pytest.mark.parametrize("content", ["", "{", "[]", '{"agentteamsd": {"version": 1, "files": 3}}'])
def test_a_damaged_build_log_stops_all_but_overwrite(project, content):
    project.team().call("sync")
    good = project.read(LOG)
    project.write(LOG, content)
    assert "build-log-damaged" in codes(project.call("sync"))
    assert project.read(LOG) == content
    assert project.call("sync", overwrite=True)["ok"]
    assert project.read(LOG) == good


def test_a_newer_build_log_is_never_rewritten(project):
    project.team().write(LOG, {"agentteamsd": {"version": 99}})
    with pytest.raises(Refused, match="format 99"):
        project.call("sync", overwrite=True)


def test_a_build_log_cannot_name_files_outside_its_folder(project):
    project.team().call("sync")
    log = json.loads(project.read(LOG))
    files = log["agentteamsd"]["files"]
    project.write("precious.md", project.read(CODER))
    files["../../precious.md"] = files["coder.md"]
    log["agentteamsd"]["scripts"] = ["precious.md"]
    project.write(LOG, log)
    project.call("sync", overwrite=True)
    assert project.read("precious.md") == project.read(CODER)


def test_agents_from_another_source_are_not_retired(project):
    project.team().write("extra/guest.md", claude_agent("guest"))
    project.call("import", interop_from="extra", framework="claude")
    assert run(project, "sync", overwrite=True)["removed"] == []
    assert (project / ".claude/agents/guest.md").exists()


@pytest.mark.parametrize(
    "content",
    [
        b"\xff\xfe",
        b"---\ntools: [read\n---\nBody\n",
        b"---\ndescription: x\n---\n<<<<<<< HEAD\none\n=======\ntwo\n>>>>>>> topic\n",
        b"",
    ],
    ids=["not utf-8", "bad header", "merge markers", "emptied"],
)
def test_a_broken_source_keeps_its_last_output_and_stops_no_other(project, content):
    project.team().call("sync")
    good = project.read(CODER)
    project.write(SOURCE, content)
    project.agent("reviewer", body="Newer.")
    result = run(project, "sync", overwrite=True)
    assert project.read(CODER) == good
    assert [each["path"] for each in result["findings"] if each["severity"] == "error"] == [SOURCE]
    assert "Newer." in project.read(".claude/agents/reviewer.md")


@pytest.mark.parametrize("emptied", [False, True])
def test_a_missing_or_empty_source_folder_deletes_nothing(project, emptied):
    project.team().call("sync")
    shutil.rmtree(project / ".github/agents")
    if emptied:
        (project / ".github/agents").mkdir()
    before = project.files()
    with pytest.raises(Refused) as refusal:
        project.call("sync", overwrite=True)
    assert refusal.value.codes == {"no-source"}
    assert project.files() == before


def test_two_sources_with_one_slug_are_both_named(project):
    project.team().agent("Coder")
    (first, _) = [f for f in run(project, "sync")["findings"] if f["code"] == "duplicate-agent"]
    assert "Coder.agent.md" in first["message"]
    assert "coder.agent.md" in first["message"]
    assert not (project / CODER).exists()


@pytest.mark.parametrize("targets", [["copilot-cli"], ["claude", "copilot-vscode"]])
def test_a_source_and_a_target_never_share_a_folder(project, targets):
    with pytest.raises(Refused) as refusal:
        project.team(targets).call("sync")
    assert refusal.value.codes == {"shared-folder"}


@pytest.mark.parametrize("link", [".claude", ".claude/agents", CODER])
def test_nothing_is_written_through_a_link_that_leaves_the_project(project, tmp_path, link):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "file").write_text("Precious.")
    project.team()
    (project / link).parent.mkdir(parents=True, exist_ok=True)
    (project / link).symlink_to(outside / "file" if link == CODER else outside)
    project.run("sync", "--overwrite")
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"file": "Precious."}


def test_check_reports_drift_and_writes_nothing(project):
    before = project.team().files()
    assert project.run("sync", "--check").returncode == 1
    assert project.files() == before
    project.call("sync")
    assert project.run("sync", "--check").returncode == 0
    retired(project)
    assert project.call("sync", check=True)["teams"]["claude"]["removed"] == [CODER]
    assert f"would remove {CODER}" in project.run("sync", "--check").stdout
    with pytest.raises(Refused, match="approves nothing"):
        project.call("sync", check=True, approve="0" * 16)


def test_preserve_existing_leaves_an_equivalent_file_alone(project):
    project.team().call("sync")
    restyled = project.read(CODER).replace("name: coder", 'name:   "coder"')
    project.write(CODER, restyled)
    project.agent("reviewer", body="Newer.")
    run(project, "import", overwrite=True, preserve_existing=True)
    assert project.read(CODER) == restyled
    assert "Newer." in project.read(".claude/agents/reviewer.md")


def test_a_dropped_target_is_reported_and_can_be_ejected_while_watching(project):
    project.team(["claude", "gemini"]).call("watch")
    project.brief()
    assert "not-a-target" in codes(project.call("sync"))
    project.call("eject", framework="gemini")
    assert not (project / ".gemini").exists()
    assert project.status()["state"] == "ok"
    assert "not-a-target" not in codes(project.call("sync"))


def test_settings_come_back_byte_for_byte_when_the_switch_goes_off(project):
    project.team(["codex"], **SWITCH).write(
        ".codex/config.toml", mine := "[agents]\nenabled = true\n"
    )
    project.call("sync")
    project.brief(["codex"])
    project.call("sync", approve=project.call("sync")["held"]["digest"])
    assert project.read(".codex/config.toml") == mine
