"""The brief's runner keys, and the pure matching behind them."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentteamsd.model.brief import Brief, CommandRule
from agentteamsd.policy.runner_paths import CONTROL_NAMES, glob_matches, in_scope, protection
from agentteamsd.policy.runner_rules import runner_problems
from agentteamsd.runner.commands import allows


def problems(**keys):
    return runner_problems(msgspec.convert(keys, Brief), "brief.json")


def scopes(*write_scopes):
    return {"agent_policies": {"dev": {"write_scopes": write_scopes}}}


def command(**rule):
    return {"agent_policies": {"dev": {"commands": [{"prefix": ["make"], **rule}]}}}


def confined(**confinement):
    return {"confined_programs": {"dev": {"exec": ["/usr/bin"], **confinement}}}


FAULTS = {
    "not a slug": {"mcp_grants": {"Dev": {"tools": ["write_file"]}}},
    "lower case": {"agent_policies": {"Dev": {}}},
    "takes no grant": {"mcp_grants": {"orchestrator": {"tools": ["write_file"]}}},
    "listed twice": {"mcp_grants": {"dev": {"tools": ["write_file", "write_file"]}}},
    '"./" covers the brief': scopes("./"),
    '"BRIEF.json" covers the brief': scopes("BRIEF.json"),
    "plain folder name": scopes("*/x.py"),
    '"**"': scopes("src/**"),
    "in the control plane": scopes(".claude/*.md"),
    '".." segment': scopes("../other/"),
    "backslash": scopes("src\\app.py"),
    "is a shell": command(prefix=["/bin/bash", "-c"]),
    "nor an absolute path": command(prefix=["./build.sh"]),
    'accepts "-x"': command(args=[".*"]),
    'accepts "../x"': command(args=["[a-z./]+"]),
    "not a regular expression": command(args=["("]),
    "no pattern to repeat": command(variadic=True),
    "not defined": command(stdin_gates=["lint"]),
    "whole argument": {"proposal_gates": {"lint": {"argv": ["ruff", "--file={file}"]}}},
    "not absolute": confined(exec=["bin"]),
    "too wide": confined(exec=["~/"]),
    "holds brief.json": confined(write=["."]),
    "part of the control plane": confined(write=["tools/.git"]),
    "holds src/gen": {**confined(write=["src"]), "protected_paths": ["src/gen"]},
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_names_its_key_and_cause(cause):
    [(key, message, fix)] = problems(**FAULTS[cause])
    assert key == next(iter(FAULTS[cause]))
    assert cause in message and fix


def test_an_ordinary_brief_has_no_fault():
    policy = {
        "write_scopes": ["src/", "README.md", "tests/test_*.py", "docs/*/"],
        "commands": [{"prefix": ["make"], "args": ["all|test"], "writes": ["build/*"]}],
    }
    assert not problems(
        mcp_grants={"dev": {"tools": ["write_file"], "approval": "direct"}},
        agent_policies={"dev": policy},
        proposal_gates={"lint": {"glob": "*.py", "argv": ["ruff", "check", "{file}"]}},
        protected_paths=["src/gen", "*.lock"],
        **confined(write=["build"]),
    )


@pytest.mark.parametrize(
    ("path", "scope", "expected"),
    [
        ("src/a/b.py", "src/", True),
        ("SRC/b.py", "src/", True),
        ("src/b.py", "src", False),
        ("src2/b.py", "src/", False),
        ("src/b.py", "src/*.py", True),
        ("src/a/b.py", "src/*.py", False),
        ("src/.hidden.py", "src/*.py", False),
        ("src/a/b/c.py", "src/*/", True),
        ("app/[id]/page.tsx", "app/[id]/", True),
        ("cafe\u0301/a", "caf\u00e9/", True),
    ],
)
def test_scopes(path, scope, expected):
    assert in_scope(path, scope) is expected


def test_a_glob_crosses_folders_and_brings_its_subtree():
    assert glob_matches("a/b/Cargo.LOCK", "*.lock")
    assert glob_matches("src/gen/a/b.py", "./src/gen/")
    assert not glob_matches("src/generic.py", "src/gen")


folders = st.lists(st.sampled_from(["src", "a b", "é", "."]), max_size=3)


@given(folders, st.sampled_from([*CONTROL_NAMES, ".github/agents"]), folders, st.booleans())
def test_the_control_plane_is_protected_at_any_depth_in_any_case(above, name, below, upper):
    path = "/".join([*above, name.upper() if upper else name, *below])
    assert protection(path, Brief(), "brief.json")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["unit", "t/a.py"], True),
        (["unit", "t/a.py", "t/b.py"], True),
        (["unit"], False),
        (["unit\n", "t/a.py"], False),
        (["unit", "t/../a.py"], False),
        (["unit", "t/a.py", "-x"], False),
    ],
)
def test_every_argument_must_match(arguments, expected):
    rule = CommandRule(("pytest",), args=("unit", "t/.+"), variadic=True)
    assert allows(rule, ("pytest", *arguments)) is expected
