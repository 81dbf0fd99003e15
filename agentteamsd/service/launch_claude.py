"""The command that starts Claude Code with the policy above the user's personal settings."""

import json
from collections.abc import Sequence

from msgspec.structs import replace

from agentteamsd.disk.surroundings import surroundings, user_settings
from agentteamsd.model import requests
from agentteamsd.model.agent import ORCHESTRATOR, Framework
from agentteamsd.model.finding import Finding, Reason, Refusal, Severity, error
from agentteamsd.model.results import Launch
from agentteamsd.planning.approval import Approval
from agentteamsd.planning.plan import usual_target
from agentteamsd.planning.settings import document_of
from agentteamsd.planning.shared import guarded_inputs
from agentteamsd.planning.wiring_check import launch_problems
from agentteamsd.policy.claude_holes import FLAGS_OFF
from agentteamsd.policy.claude_wiring import LOCAL_SETTINGS, claude_entries
from agentteamsd.service.project import Project

# Each replaces an option of ours, turns hooks off, or moves the session out of our settings' reach.
_UNDOING = ("--agent", "--settings", "--setting-sources", "--bare", "--safe-mode", "--cloud")


def claude_command(project: Project, approval: Approval, params: requests.Launch) -> Launch:
    _refuse_undoing(params.args)
    brief, tree, environment = approval.brief, project.snapshot(), params.environment
    target = usual_target(Framework.CLAUDE, brief, approval.brief_path)
    around = surroundings(project.machine, brief.python, thorough=False, environment=environment)
    problems = launch_problems(tree, target, around)
    personal = {user_settings(environment): "user", LOCAL_SETTINGS: "local"}
    if lasting := [problem for problem in problems if problem.path not in personal]:
        raise Refusal(Reason.POLICY, *lasting)

    led = ORCHESTRATOR in approval.powers.get(Framework.CLAUDE, {})
    inputs = guarded_inputs(tree, target, None)
    entries = claude_entries(brief, inputs, switch=True, orchestrator=led, machine=project.machine)
    settings = document_of(entries + FLAGS_OFF)
    argv = [params.program, "--settings", json.dumps(settings)]
    if led:
        argv += ["--agent", ORCHESTRATOR]  # unlike the setting, this fails if the agent is missing
    if leaking := {problem.path for problem in problems}:
        sources = ["project", *(name for path, name in personal.items() if path not in leaking)]
        argv += ["--setting-sources", ",".join(sources)]
    warnings = list(map(_left_out, problems))
    return Launch([*argv, *params.args], project.path, settings["env"], warnings)


def _refuse_undoing(arguments: Sequence[str]) -> None:
    for argument in arguments:
        if argument == "--":
            return
        if (option := argument.partition("=")[0]) in _UNDOING:
            message = f"{option} would undo the write policy."
            raise Refusal(Reason.POLICY, error("launch-argument", "", message, "Leave it out."))


def _left_out(problem: Finding) -> Finding:
    message = f"{problem.message} This session starts without any of this file's settings."
    return replace(problem, severity=Severity.WARNING, message=message)
