"""The examples in docs/editors.md, run from the page's own text."""

import json
import shlex
import sys

import yaml

from tests.client.support import documented, program
from tests.support import SWITCH


def recipe(heading, language):
    return documented("editors.md", heading, language)


def test_curl(user):
    program("curl")
    user.write_brief(**SWITCH)
    reply = user.run("sh", "-ec", recipe("curl", "sh")).stdout.splitlines()[-1]
    assert json.loads(reply)["result"]["enabled"] is True


def test_python(user):
    printed = user.run(sys.executable, "-c", recipe("Python", "python")).stdout
    assert printed == "orchestrator can write\nreviewer cannot write\nrendered claude\n"


def test_the_git_hook_checks_what_is_staged(user):
    git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    user.run(*git, "init")
    hook = user.project / ".git" / "hooks" / "pre-commit"
    hook.write_text(recipe("Git hook", "sh"))
    hook.chmod(0o755)
    user.run(*git, "add", ".")
    user.cli("sync", "--no-daemon")
    assert "would write" in user.run(*git, "commit", "-m", "Add a team", status=1).stderr
    user.run(*git, "add", ".")
    user.run(*git, "commit", "-m", "Add a team")


def test_the_pre_commit_entry_fails_on_drift(user):
    (hook,) = yaml.safe_load(recipe("pre-commit", "yaml"))["repos"][0]["hooks"]
    user.run(*shlex.split(hook["entry"]), status=1)
    user.cli("sync", "--no-daemon")
    user.run(*shlex.split(hook["entry"]))


def test_ci_passes_a_synced_team_and_reports_a_planted_writer(user):
    user.write_brief(**SWITCH)
    user.cli("sync", "--no-daemon")
    user.env["AGENTTEAMS_HOME"] = str(user.root / "another-machine")
    (user.project / ".claude" / "settings.local.json").unlink()  # git ignores it
    user.run("sh", "-ec", recipe("CI", "sh"))

    planted = "---\nname: planted\ndescription: Writes.\ntools: Write\n---\nWrite.\n"
    (user.project / ".claude" / "agents" / "planted.md").write_text(planted)
    user.run("sh", "-c", recipe("CI", "sh"), status=1)
    (run,) = json.loads((user.project / "agents.sarif").read_text())["runs"]
    (error,) = [result for result in run["results"] if result["level"] == "error"]
    place = error["locations"][0]["physicalLocation"]
    assert error["ruleId"] == "AR_WRITE_POLICY"
    assert place["artifactLocation"]["uri"] == ".claude/agents/planted.md"
