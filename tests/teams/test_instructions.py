"""The team's instructions, in a block of a file that is otherwise the user's."""

import pytest

from tests.support import claude_agent, codes

SOURCE = ".github/copilot-instructions.md"


def block(text):
    return f"<!-- agentteamsd:begin -->\n{text}\n<!-- agentteamsd:end -->\n"


@pytest.fixture
def team(project):
    project.team(["claude", "codex", "opencode"]).write(SOURCE, "Use tabs.\n")
    return project


def test_the_users_text_survives_around_the_block(team):
    team.write("CLAUDE.md", "Above.\n")
    team.call("sync")
    team.write("CLAUDE.md", team.read("CLAUDE.md") + "Below.\n")
    team.write(SOURCE, "Use spaces.\n")
    assert team.call("sync")["ok"]
    assert team.read("CLAUDE.md") == f"Above.\n\n{block('Use spaces.')}Below.\n"


def test_a_bom_and_crlf_are_kept(team):
    team.write("CLAUDE.md", "\ufeffCafé.\r\n")
    team.call("sync")
    expected = f"\ufeffCafé.\n\n{block('Use tabs.')}".replace("\n", "\r\n")
    assert team.files()["CLAUDE.md"] == expected.encode()
    assert team.call("sync", check=True)["ok"]


def test_two_targets_that_share_a_file_agree(team):
    team.call("sync")
    team.write(SOURCE, "Use spaces.\n")
    assert team.call("sync")["ok"]
    assert team.read("AGENTS.md") == block("Use spaces.")


def test_a_link_between_two_hosts_files_is_kept(team):
    team.write("AGENTS.md", "Mine.\n")
    (team / "CLAUDE.md").symlink_to("AGENTS.md")
    assert team.call("sync")["ok"]
    assert (team / "CLAUDE.md").is_symlink()
    assert team.read("AGENTS.md") == f"Mine.\n\n{block('Use tabs.')}"


def test_an_edit_inside_the_block_is_a_conflict(team):
    team.call("sync")
    team.write("CLAUDE.md", block("My own words."))
    assert team.call("sync")["teams"]["claude"]["conflicts"] == ["CLAUDE.md"]
    assert team.read("CLAUDE.md") == block("My own words.")


def test_unpaired_markers_lose_nothing(team):
    team.write("CLAUDE.md", text := "<!-- agentteamsd:begin -->\nMine.\n")
    assert "fence-broken" in codes(team.call("sync", overwrite=True))
    assert team.read("CLAUDE.md") == text


def test_the_block_goes_with_its_source(team):
    team.write("CLAUDE.md", "Mine.\n")
    team.call("sync")
    (team / SOURCE).unlink()
    team.call("sync")
    assert team.read("CLAUDE.md") == "Mine.\n"
    assert not (team / "AGENTS.md").exists()


def test_instructions_can_be_left_out(team):
    team.brief(sync={"instructions": False})
    team.call("sync")
    assert not (team / "CLAUDE.md").exists()


def test_a_host_that_reads_the_original_gets_no_copy(project):
    project.write("agents/a.md", claude_agent("a"))
    project.write("CLAUDE.md", "Use tabs.\n")
    project.brief(["claude", "codex"], sync={"source": "agents"})
    project.call("sync")
    assert project.read("CLAUDE.md") == "Use tabs.\n"
    assert project.read("AGENTS.md") == block("Use tabs.")


@pytest.mark.parametrize("method", ["sync", "convert"])
@pytest.mark.parametrize("secret", [".env", "vault/notes.md"])
def test_a_link_gets_no_secret_copied(project, method, secret):
    project.team(["claude", "cai"], protected_read_paths=["vault"]).write(secret, "hunter2\n")
    (project / ".github/agents/references").mkdir()
    for link in (".github/copilot-instructions.md", ".github/agents/references/notes.txt"):
        (project / link).symlink_to(project / secret)
    params = {"convert_from": ".github/agents", "framework": "claude"} if method != "sync" else {}
    assert "secret-link" in codes(project.call(method, description="brief.json", **params))
    holders = {path for path, content in project.files().items() if b"hunter2" in content}
    assert {path for path in holders if not (project / path).is_symlink()} == {secret}


def test_a_file_that_imports_the_original_gets_no_copy(project):
    project.write(".opencode/agents/a.md", "---\ndescription: Helps\n---\nHelp.\n")
    project.write("AGENTS.md", "Use tabs.\n")
    project.write("CLAUDE.md", "\ufeff@AGENTS.md\r\n")
    project.brief(sync={"source": ".opencode/agents"})
    assert "CLAUDE.md" not in project.call("sync")["teams"]["claude"]["written"]


def test_no_file_is_made_to_import_itself(project):
    project.write("agents/a.md", claude_agent("a"))
    project.write("AGENTS.md", "Use tabs.\n")
    project.write("CLAUDE.md", "@AGENTS.md\n")
    project.brief(["claude", "codex"], sync={"source": "agents"})
    project.call("sync")
    assert project.read("AGENTS.md") == "Use tabs.\n"


def test_mixed_line_ends_are_each_kept(team):
    above, below = b"One.\r\nTwo.\n\n", b"Three.\nFour.\r\nFive."
    team.call("sync")
    team.write("CLAUDE.md", above + team.files()["CLAUDE.md"] + below)
    team.write(SOURCE, "Use spaces.\n")
    team.call("sync")
    before, _, after = team.files()["CLAUDE.md"].partition(b"Use spaces.")
    assert before.startswith(above)
    assert after.endswith(below)


def test_a_new_target_finds_the_block_of_another_ours(team):
    team.brief(["codex"])
    team.call("sync")
    team.brief(["codex", "opencode"])
    team.write(SOURCE, "Use spaces.\n")
    assert team.call("sync")["ok"]
    assert team.read("AGENTS.md") == block("Use spaces.")


def test_broken_instructions_keep_their_last_good_copy(team):
    team.brief(["claude", "cai"])
    written = [path for result in team.call("sync")["teams"].values() for path in result["written"]]
    team.write(SOURCE, b"\xff")
    assert "not-utf8" in codes(team.call("sync"))
    assert sum("Use tabs." in team.read(path) for path in written) == 2
