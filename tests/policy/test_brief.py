"""Reading the brief, and the answer to "is the switch on?"."""

import json

import pytest

from tests.support import SWITCH, Refused

ON = {"write_policy": "orchestrator-only"}
GRANTS = {
    "mcp_grants": {"coder": {"tools": ["write_file"]}},
    "agent_policies": {"coder": {"write_scopes": ["src/"]}},
}

RESOLUTIONS = {
    # situation: (brief, framework, whether it is on or else the refusal's code)
    "no policy": ({}, "claude", False),
    "the default policy": ({"write_policy": "default"}, "goose", False),
    "off, so a bad list is not looked at": ({"write_policy_frameworks": 7}, "claude", False),
    "claude": (SWITCH, "claude", True),
    "codex": (SWITCH, "codex", True),
    "exclusive": (ON | {"privilege_profile": "exclusive"}, "claude", True),
    "left out": (SWITCH | {"write_policy_frameworks": ["codex"]}, "claude", False),
    "goose left out": (SWITCH | {"write_policy_frameworks": ["claude"]}, "goose", False),
    "an empty list": (SWITCH | {"write_policy_frameworks": []}, "claude", "bad-brief"),
    "a foreign id": (SWITCH | {"write_policy_frameworks": ["cursor"]}, "claude", "bad-brief"),
    "legacy": (SWITCH | {"goose_tool_scoping": "legacy"}, "claude", "policy-legacy-scoping"),
    "goose": (SWITCH, "goose", "policy-unenforceable"),
    "copilot": (SWITCH, "copilot-vscode", "policy-unenforceable"),
    "cooperative": (ON | {"privilege_profile": "cooperative"}, "claude", "policy-needs-profile"),
    "no profile": (ON, "claude", "policy-needs-profile"),
    "no sandbox": (SWITCH | {"os_sandbox": "off"}, "claude", "bad-brief"),
}


@pytest.mark.parametrize("situation", RESOLUTIONS)
def test_resolve(project, situation):
    brief, framework, expected = RESOLUTIONS[situation]
    project.write("brief.json", brief)
    if isinstance(expected, str):
        with pytest.raises(Refused) as refusal:
            project.call("resolve", framework=framework)
        assert refusal.value.codes == {expected}
    else:
        result = project.call("resolve", framework=framework)
        assert (result["enabled"], result["fields"]) == (expected, ON if expected else {})
        assert result["reason"]


def test_resolve_carries_the_grants(project):
    project.write("other.json", SWITCH | GRANTS)
    fields = project.call("resolve", framework="claude", description="other.json")["fields"]
    assert fields == ON | {"mcp_grants": GRANTS["mcp_grants"]}


def test_a_named_brief_must_exist(project):
    assert project.call("resolve", framework="claude")["enabled"] is False
    with pytest.raises(Refused) as refusal:
        project.call("resolve", framework="claude", description="absent.json")
    assert refusal.value.codes == {"no-brief"}


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ({"write-policy": "orchestrator-only"}, "write_policy"),
        ({"writePolicy": "orchestrator-only"}, "write_policy"),
        ({"WRITE_POLICY": "orchestrator-only"}, "write_policy"),
        ({"write_polcy": "orchestrator-only"}, "write_policy"),
        ({"write_policy": "Orchestrator-Only"}, "orchestrator-only"),
        ({"write_policy": "orchestrator_only"}, "orchestrator-only"),
        ({"write_policy": "orchestrator"}, "orchestrator-only"),
        ({"write_policy": True}, "orchestrator-only"),
        ({"write_policy": ["orchestrator-only"]}, "orchestrator-only"),
        ({"sync": {"source": "a", "targets": [], "write_policy": "orchestrator-only"}}, "sync"),
        ({"privilege_profile": "Confined"}, "confined"),
        ({"mcp_grant": {}}, "mcp_grants"),
    ],
)
def test_a_typo_never_means_off(project, wrong, right):
    project.write("brief.json", {"project_name": "x", **wrong})
    with pytest.raises(Refused) as refusal:
        project.call("resolve", framework="claude")
    (finding,) = refusal.value.findings
    assert f'"{right}"' in finding["message"] + finding["fix"]
    assert (finding["path"], finding["line"]) == ("brief.json", 3)


@pytest.mark.parametrize(
    "grants",
    [
        [],
        {"Coder": {"tools": ["write_file"]}},
        {"orchestrator": {"tools": ["write_file"]}},
        {"coder": ["write_file"]},
        {"coder": {}},
        {"coder": {"tools": []}},
        {"coder": {"tools": ["write_file", "write_file"]}},
        {"coder": {"tools": ["format_disk"]}},
        {"coder": {"tools": ["write_file"], "approval": "never"}},
        {"coder": {"tools": ["write_file"], "scope": "src"}},
    ],
)
def test_malformed_grants_are_refused(project, grants):
    project.write("brief.json", SWITCH | GRANTS | {"mcp_grants": grants})
    with pytest.raises(Refused) as refusal:
        project.call("resolve", framework="claude")
    assert refusal.value.codes == {"bad-brief"}


def test_a_brief_as_windows_saves_it(project):
    text = json.dumps(SWITCH | {"project_goal": "Café"}, indent=2, ensure_ascii=False)
    project.write("brief.json", text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert project.call("resolve", framework="claude")["enabled"]


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b'{\n"write_policy": "orchestrator-only",\n}', None, "not valid JSON"),
        (b'{"write_policy": "orchestrator-only",\n"write_policy": "default"}', None, "twice"),
        (b"[]", 1, "not a JSON object"),
        (b"", 1, "not valid JSON"),
        ("{}".encode("utf-16"), 1, "not UTF-8"),
        (b"[" * 100_000, None, "nests deeper"),
    ],
    ids=["trailing comma", "repeated key", "a list", "empty", "utf-16", "deep"],
)
def test_an_unreadable_brief_is_refused_with_its_cause(project, content, line, cause):
    project.write("brief.json", content)
    with pytest.raises(Refused, match=cause) as refusal:
        project.call("resolve", framework="claude")
    assert line in (None, refusal.value.findings[0]["line"])


@pytest.mark.parametrize("source", ["../elsewhere", "/etc", "~/agents", "a/../../b", ""])
def test_the_source_is_inside_the_project(project, source):
    project.brief(sync={"source": source})
    with pytest.raises(Refused, match="inside the project"):
        project.call("sync")


@pytest.mark.parametrize("root", ["/", "..", "~", ".git", ".claude/agents", "src/*", "a;b"])
def test_unsafe_write_roots_are_refused(project, root):
    project.write("brief.json", SWITCH | {"workspace_write_roots": [root]})
    with pytest.raises(Refused, match="cannot be a write root"):
        project.call("resolve", framework="claude")


def test_equal_briefs_at_two_paths_are_each_judged_by_their_own(project):
    brief = SWITCH | {"agent_policies": {"coder": {"write_scopes": ["src/"]}}}
    for path in ("brief.json", "src/brief.json"):
        project.write(path, brief)
    assert project.call("resolve", framework="claude")["enabled"]
    with pytest.raises(Refused, match="covers the brief"):
        project.call("resolve", framework="claude", description="src/brief.json")


@pytest.mark.parametrize("method", ["resolve", "init", "sync"])
def test_a_brief_named_in_the_wrong_case_is_not_taken_for_absent(project, method):
    project.write("Brief.json", SWITCH)
    if (project / "brief.json").exists():
        pytest.skip("this file system folds case")
    with pytest.raises(Refused, match="lower case"):
        project.call(method, **{"framework": "claude"} if method == "resolve" else {})
