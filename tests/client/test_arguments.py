import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentteams_client.cli.arguments import parse
from agentteams_client.cli.commands import COMMANDS, GLOBAL_OPTIONS
from agentteams_client.cli.completion import candidates
from agentteams_client.cli.grammar import UsageError
from agentteams_client.project import find_project
from tests.client.support import ROOT

PARSED = {
    "sync --check": ("sync", {"check": True}),
    f"--json staged --no-daemon show {'a' * 32}": ("staged show", {"sid": "a" * 32}),
    "--project / sync --description b.json": ("sync", {"description": "b.json"}),
    "audit team --project=/": ("audit", {"dir": "team"}),
    "init --targets=Claude,codex": ("init", {"targets": ["claude", "codex"]}),
    "launch codex -- --json -h": ("launch", {"host": "codex", "args": ["--json", "-h"]}),
    "--update --dry-run": ("sync", {"dry_run": True}),
    "--check-wiring": ("audit", {"check_wiring": True}),
    "--framework claude --interop-from /a": (
        "import",
        {"framework": "claude", "interop_from": "/a"},
    ),
    "staged apply -h": ("help", {"topic": "staged apply"}),
    "help staged apply": ("help", {"topic": "staged apply"}),
}
REFUSED = {
    "snyc": "Did you mean `sync`?",
    "sync --dryrun": "Did you mean `--dry-run`?",
    "sync --check=no": "--check takes no value",
    "sync --approve --check": "A value is missing: --approve DIGEST",
    "sync --approve a --approve b": "given twice",
    "sync now": "does not take `now`",
    "resolve": "needs --framework F",
    "resolve --framework claud": "Did you mean `claude`?",
    "staged": "list, show, apply, reject",
    "staged show": "needs SID",
    "staged show abc": "`staged list` prints them",
    "launch claude --resume": "after `--`",
    "watch --no-daemon": "needs the daemon",
    "unwatch --no-daemon": "needs the daemon",
    "--no-daemon events": "needs the daemon",
    "sync --project /no/such/folder": "is not a folder",
    "--json": "Start with a command",
}


@pytest.mark.parametrize("line", PARSED)
def test_parses(line):
    invocation = parse(line.split())
    assert (invocation.command.name, invocation.params) == PARSED[line]


@pytest.mark.parametrize("line", REFUSED)
def test_bad_usage_names_its_cause(line):
    with pytest.raises(UsageError, match=re.escape(REFUSED[line])):
        parse(line.split())


def test_without_a_project_flag_paths_start_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parse(["audit", "team"]).params == {"dir": str(tmp_path.resolve() / "team")}


def test_the_search_for_a_brief_stops_at_a_git_root(tmp_path):
    (tmp_path / "repository" / "deep").mkdir(parents=True)
    (tmp_path / "brief.json").touch()
    assert find_project(str(tmp_path / "repository" / "deep")) == str(tmp_path)
    (tmp_path / "repository" / ".git").touch()
    assert find_project(str(tmp_path / "repository" / "deep")) is None


@pytest.mark.parametrize("name", COMMANDS)
def test_each_example_in_the_help_is_valid(name):
    for example in COMMANDS[name].examples:
        words = shlex.split(example.partition(" > ")[0].replace("SID", "0" * 32))
        assert parse(words).command.name == name


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_has_each_command_and_flag(name):
    manual = (ROOT / "docs" / "commands.md").read_text()
    lines = manual.splitlines()
    (row,) = [line for line in lines if re.match(rf"\| `{name}[ `]", line)]
    if name in ("import", "convert", "bridge"):
        row += next(line for line in lines if line.startswith("All three"))
    flags = {option.name for option in COMMANDS[name].options if option.is_flag}
    assert set(re.findall(r"--[a-z-]+", row)) - {"--json", "--version"} == flags


VOCABULARY = sorted(
    {word for name in COMMANDS for word in name.split()}
    | {option.name for command in COMMANDS.values() for option in command.options}
    | {option.name for option in GLOBAL_OPTIONS}
    | {"", "-", "--", "=", "--framework=", "claude", "/"}
)


@given(st.lists(st.sampled_from(VOCABULARY), min_size=1, max_size=6))
def test_any_words_parse_or_are_bad_usage_and_can_be_completed(words):
    assert all(" " not in candidate for candidate in candidates(words))
    try:
        assert parse(words).command.name in COMMANDS
    except UsageError as error:
        assert "--help" in error.message
