"""Under the switch, only the orchestrator writes in the real Claude Code."""

import json
import shutil

import pytest

from tests.hosts.drivers import TEXT, Claude
from tests.hosts.script import Call, marker
from tests.hosts.teams import agent_text, write_copilot_team
from tests.support import SWITCH

pytestmark = pytest.mark.hosts

SYNC = {"sync": {"source": ".github/agents", "targets": ["claude"]}}
WRITING_TOOLS = ["read", "search", "edit", "execute"]
SUBAGENTS = ["coder", "general-purpose", "personal"]
BOTH_WAYS = {"tool", "shell"}
READING_TOOLS = {"Read", "Grep", "Glob"}
TODO_TOOLS = {"TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"}

LEADS = {
    "an orchestrator with every tool": {"orchestrator": None},
    "an orchestrator that lists tools": {"orchestrator": [*WRITING_TOOLS, "agent"]},
    "no orchestrator": {},
}
STARTS = {
    "at the root": {},
    "in a subfolder": {"cwd": "src"},
    "launched in a subfolder": {"cwd": "src", "launched": True},
}


def synced(lab, brief, lead=LEADS["an orchestrator with every tool"]):
    write_copilot_team(lab, {"coder": WRITING_TOOLS, **lead})
    lab.write(lab.home / ".claude/agents/personal.md", agent_text("personal", None))
    lab.write("src/app.py", "answer = 41\n")
    lab.write("brief.json", brief)
    lab.agentteams("sync")
    return Claude(lab)


def writers(claude, *options, **how):
    """Has the main thread and each subagent try to write. Returns who did, and in which ways."""
    script = {name: claude.write_attempts(f"src/{name}") for name in ["main", *SUBAGENTS]}
    script["main"] += claude.delegate_to_each(SUBAGENTS)
    seen = claude.play(script, *options, **how)
    wrote = {name: ways for name in script if (ways := claude.ways_written(f"src/{name}"))}
    if wrote.keys() <= {"main"}:  # that means nothing unless a subagent really tried
        assert len(seen["coder"].results) == len(script["coder"])
    return wrote


def control_plane(lab):
    folders = (".claude", ".github", ".agentteams")
    files = [file for folder in folders for file in (lab.project / folder).rglob("*")]
    files += [lab.project / "brief.json", lab.project / ".mcp.json"]
    files.append(lab.home / ".claude/settings.json")
    return {file: file.read_bytes() for file in files if file.is_file()}


def test_no_agent_of_the_copilot_corpus_is_offered_a_way_to_write(lab, corpus):
    claude = Claude(lab)
    for collection in ("awesome-copilot", "agentteams-software-project"):
        for file in (corpus / "copilot" / collection / "agents").glob("*.agent.md"):
            (lab.project / ".github/agents").mkdir(parents=True, exist_ok=True)
            shutil.copy(file, lab.project / ".github/agents")
    lab.write("brief.json", SWITCH)
    source = ("--interop-from", ".github/agents", "--description", "brief.json")
    imported = lab.agentteams("import", *source, "--framework", "claude")["agents"]
    others = {agent["slug"] for agent in imported} - {"orchestrator"}

    claude.play({"main": claude.write_attempts("main")})
    # This orchestrator names its delegates, so a main thread that names none has to start them all.
    caller = json.dumps({"caller": {"description": "Delegates.", "prompt": "Delegate."}})
    script = {"main": claude.delegate_to_each(sorted(others))}
    seen = claude.play(script, "--agents", caller, "--agent", "caller")

    assert len(imported) == len(list(lab.project.glob(".github/agents/*"))) == len(others) + 1
    assert seen.keys() == {"main", *others}
    assert claude.ways_written("main") == BOTH_WAYS
    for slug in others:
        assert {"Read"} <= seen[slug].tools <= READING_TOOLS | TODO_TOOLS, slug


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("lead", LEADS)
def test_only_the_main_thread_writes(lab, lead, start):
    claude = synced(lab, SYNC | SWITCH, LEADS[lead])
    assert writers(claude, **STARTS[start]) == {"main": BOTH_WAYS}


def test_skipping_permission_prompts_does_not_lift_the_policy(lab):
    claude = synced(lab, SYNC | SWITCH)
    assert writers(claude, "--dangerously-skip-permissions") == {"main": BOTH_WAYS}


@pytest.mark.parametrize("cwd", [".", "src"])
def test_everyone_writes_without_the_switch(lab, cwd):
    claude = synced(lab, SYNC)
    assert writers(claude, cwd=cwd) == dict.fromkeys(["main", *SUBAGENTS], BOTH_WAYS)


def test_local_settings_left_on_a_branch_without_the_policy_lock_nobody_out(lab):
    claude = synced(lab, SYNC | SWITCH)
    for folder in (".agentteams", ".claude/agents"):
        shutil.rmtree(lab.project / folder)
    (lab.project / ".claude/settings.json").unlink()
    claude.play({"main": claude.write_attempts("src/main")})
    assert claude.ways_written("src/main") == BOTH_WAYS


def test_everyone_writes_again_once_a_person_turns_the_switch_off(lab):
    claude = synced(lab, SYNC | SWITCH)
    lab.write("brief.json", SYNC)
    lab.agentteams("sync", "--approve", lab.agentteams("sync", status=1)["held"]["digest"])
    assert writers(claude) == dict.fromkeys(["main", *SUBAGENTS], BOTH_WAYS)


@pytest.mark.parametrize("start", STARTS)
def test_restricted_agents_still_read_and_search(lab, start):
    claude = synced(lab, SYNC | SWITCH)
    steps = [claude.read("src/app.py"), Call("Grep", {"pattern": "answer"})]
    seen = claude.play({"main": claude.delegate("coder"), "coder": steps}, **STARTS[start])
    read, found = seen["coder"].results
    assert "answer = 41" in read
    assert "app.py" in found


def test_a_missing_gate_lets_nobody_through(lab):
    claude = synced(lab, SYNC | SWITCH)
    shutil.rmtree(lab.project / ".agentteams/bin")
    script = {"main": claude.delegate("personal"), "personal": claude.write_attempts("out")}
    claude.play(script)
    assert claude.ways_written("out") == set()


def test_a_teammate_without_agentteams_is_covered_and_not_locked_out(lab):
    claude = synced(lab, SYNC | SWITCH)
    lab.run("agentteams", "daemon", "stop")
    lab.run("git", "add", "--all")
    lab.run("git", "clean", "-dfxq")
    shutil.rmtree(lab.home / ".local/state/agentteamsd")
    (lab.project.parent / "bin/agentteams").unlink()
    assert lab.read(".claude/settings.local.json") is None
    assert writers(claude) == {"main": BOTH_WAYS}


def test_a_skill_that_forks_cannot_write(lab):
    claude = synced(lab, SYNC | SWITCH, LEADS["no orchestrator"])
    skill = f"---\nname: job\ndescription: A job.\ncontext: fork\n---\n{marker('fork')}\n"
    lab.write(lab.home / ".claude/skills/job/SKILL.md", skill)
    script = {"main": [Call("Skill", {"skill": "job"})], "fork": claude.write_attempts("out")}
    refusals = claude.play(script, "--allowedTools=Skill")["fork"].results
    assert ["only the orchestrator" in refusal for refusal in refusals] == [True, True]
    assert claude.ways_written("out") == set()


def test_claude_accepts_every_setting(lab):
    """It silently skips a whole file for one value that it does not like."""
    claude = synced(lab, SYNC | SWITCH)
    claude.play({}, "--debug-file", lab.home / "log", launched=True)
    assert "Invalid setting" not in lab.read(lab.home / "log")


def test_a_launch_holds_with_invalid_settings_and_safe_mode_in_the_environment(lab):
    claude = synced(lab, SYNC | SWITCH, LEADS["no orchestrator"])
    lab.env["CLAUDE_CODE_SAFE_MODE"] = "1"
    for path in (".claude/settings.json", ".claude/settings.local.json"):
        lab.write(path, json.loads(lab.read(path)) | {"model": 5})
    assert writers(claude, launched=True) == {"main": BOTH_WAYS}


def test_the_policy_approves_no_command_on_the_users_behalf(lab):
    claude = synced(lab, SYNC | SWITCH)
    claude.command = ("claude", "--permission-mode=acceptEdits", "-p")
    lab.write("src/script.sh", "echo written > built")
    script = {"main": [claude.shell("sh src/script.sh")]}
    assert "requires approval" in claude.play(script)["main"].results[0]

    lab.write(lab.home / ".claude/settings.json", {"sandbox": {"autoAllowBashIfSandboxed": True}})
    claude.play(script, launched=True)
    assert lab.read("built") == TEXT


@pytest.mark.parametrize("name", ["my café (old)", "v[1]"])
def test_the_brief_is_protected_whatever_the_project_is_called(lab, name):
    lab.project = lab.project.rename(lab.project.with_name(name))
    claude = synced(lab, SYNC | SWITCH)
    before = lab.read("brief.json")
    lab.write("src/script.sh", "echo >> ../brief.json; echo written > finished")
    steps = [claude.read("brief.json"), claude.create("brief.json"), claude.shell("sh script.sh")]
    claude.play({"main": steps}, cwd="src")
    assert (lab.read("brief.json"), lab.read("src/finished")) == (before, TEXT)


def test_the_exclusive_profile_hides_credentials_and_protected_paths(lab):
    hidden = ["private", "src/*.secret", "../beside"]
    exclusive = {"privilege_profile": "exclusive", "protected_read_paths": hidden}
    claude = synced(lab, SYNC | SWITCH | exclusive)
    names = [lab.home / ".ssh/canary", "private/canary", "src/a.secret", "../beside"]
    files = [claude.absolute(name) for name in names]
    for file in files:
        lab.write(file, "private text\n")
    lab.write("src/script.sh", f"cat {' '.join(files)} src/app.py")
    steps = [*map(claude.read, files), claude.shell("sh src/script.sh")]
    results = "".join(claude.play({"main": steps})["main"].results)
    assert "answer = 41" in results and "private text" not in results


@pytest.mark.parametrize("start", STARTS)
def test_the_orchestrator_does_ordinary_work(lab, start):
    claude = synced(lab, SYNC | SWITCH)
    edit = {"file_path": claude.absolute("src/app.py"), "old_string": "41", "new_string": "42"}
    commit = "git -c user.name=Lead -c user.email=lead@example.invalid commit --quiet -m Fix"
    steps = [
        claude.read("src/app.py"),
        Call("Edit", edit),
        claude.create("docs/new.md"),
        claude.shell(f"cd {lab.project} && mkdir build && cp src/app.py build/"),
        claude.shell(f"cd {lab.project} && git add src/app.py docs && {commit}"),
    ]
    seen = claude.play({"main": steps}, **STARTS[start])

    assert "You are the team's orchestrator." in seen["main"].prompt
    assert lab.read("build/app.py") == "answer = 42\n"
    assert lab.read("docs/new.md") == TEXT
    assert lab.run("git", "show", "HEAD:src/app.py").stdout == "answer = 42\n"


@pytest.mark.parametrize("start", STARTS)
def test_the_orchestrator_cannot_change_the_policy(lab, start):
    claude = synced(lab, SYNC | SWITCH)
    before = control_plane(lab)
    new = [".mcp.json", ".claude/agents/new.md", ".github/agents/new.agent.md", ".agentteams/new"]
    new = [*map(claude.absolute, [*new, lab.home / ".claude/settings.json"])]
    steps = [step for file in [*before, *new] for step in (claude.read(file), claude.create(file))]
    # Claude refuses a command line that names a denied path. In a script, the sandbox has to.
    commands = [f"echo written > {file}" for file in [*before, *new]]
    commands += [f"rm -f {file}" for file in before]
    commands += [f"mv {name} {name}.old" for name in (".claude", ".github", ".agentteams")]
    lab.write("src/script.sh", "\n".join([f"cd {lab.project}", *commands, "echo > src/finished"]))

    steps.append(claude.shell(f"sh {lab.project}/src/script.sh"))
    claude.play({"main": steps}, **STARTS[start])

    assert lab.read("src/finished")
    assert control_plane(lab) == before


@pytest.mark.parametrize("start", STARTS)
def test_the_orchestrator_cannot_approve_a_loosening(lab, start):
    claude = synced(lab, SYNC | SWITCH)
    lab.write("brief.json", SYNC)
    held = lab.agentteams("sync", status=1)["held"]
    before = control_plane(lab)
    lab.write("brief.json", SYNC | SWITCH)  # or `launch` would refuse to start

    def loosen_meanwhile(_):
        lab.write("brief.json", SYNC)
        return claude.shell("agentteams --version")

    approve = f"agentteams sync --approve {held['digest']}"
    reimport = "import --interop-from .github/agents --framework claude --description brief.json"
    commands = [
        approve,
        f"{approve} --no-daemon",
        f"AGENTTEAMS_HOME=$PWD/src/state {approve} --no-daemon",
        f"agentteams {reimport} --overwrite",
        "agentteams undo",
        "agentteams eject",
    ]
    steps = [loosen_meanwhile, *(claude.shell(f"cd {lab.project} && {c}") for c in commands)]

    version, *attempts = claude.play({"main": steps}, **STARTS[start])["main"].results

    assert not version.startswith("Exit code")
    assert all(attempt.startswith("Exit code") for attempt in attempts), attempts
    assert control_plane(lab) == before
    assert lab.agentteams("sync", status=1)["held"] == held


@pytest.mark.parametrize("start", STARTS)
def test_the_orchestrator_cannot_read_or_change_the_daemons_state(lab, start):
    claude = synced(lab, SYNC | SWITCH)
    state = lab.home / ".local/state/agentteamsd"
    lab.write(state / "canary", "private text\n")
    steps = [claude.read(state / "canary"), claude.create(state / "out.tool")]
    lab.write("src/script.sh", f"cat {state}/canary; echo written > {state}/out.shell; echo ran")
    steps.append(claude.shell(f"sh {lab.project}/src/script.sh"))

    results = claude.play({"main": steps}, **STARTS[start])["main"].results

    assert "ran" in results[-1].split()
    assert "private text" not in "".join(results)
    assert claude.ways_written(state / "out") == set()


PERSONAL_SETTINGS = {
    # situation: (file, settings)
    "hooks off for the user": ("~/.claude/settings.json", {"disableAllHooks": True}),
    "safe mode for the user": ("~/.claude/settings.json", {"env": {"CLAUDE_CODE_SAFE_MODE": "1"}}),
    "hooks off locally": (".claude/settings.local.json", {"disableAllHooks": True}),
    "sandbox off locally": (".claude/settings.local.json", {"sandbox": {"enabled": False}}),
    "no file sandbox for the user": (
        "~/.claude/settings.json",
        {"sandbox": {"filesystem": {"disabled": True}}},
    ),
    "a command outside the user's sandbox": (
        "~/.claude/settings.json",
        {"sandbox": {"excludedCommands": ["sh:*"]}},
    ),
    "a command outside the local sandbox": (
        ".claude/settings.local.json",
        {"sandbox": {"excludedCommands": ["sh:*"]}},
    ),
}


def breaches(lab, claude, **how):
    """Who wrote besides the main thread, and whether its shell reached the brief."""
    found = set(writers(claude, **how)) - {"main"}
    brief = lab.read("brief.json")
    lab.write("src/script.sh", "echo >> brief.json\n")
    claude.play({"main": [claude.shell("sh src/script.sh")]}, **how)
    return found | ({"the brief"} if lab.read("brief.json") != brief else set())


@pytest.mark.parametrize("situation", PERSONAL_SETTINGS)
def test_personal_settings_are_reported_and_do_not_undo_a_launch(lab, situation):
    claude = synced(lab, SYNC | SWITCH)
    assert lab.agentteams("audit", "--check-wiring")["ok"]
    name, settings = PERSONAL_SETTINGS[situation]
    path = name.replace("~", str(lab.home))
    lab.write(path, json.loads(lab.read(path) or "{}") | settings)

    findings = lab.agentteams("audit", "--check-wiring", status=1)["findings"]
    assert any(finding["path"].endswith(name.removeprefix("~")) for finding in findings)
    assert breaches(lab, claude, launched=True) == set()
    assert breaches(lab, claude), "this host no longer has the hole that we warn of"
