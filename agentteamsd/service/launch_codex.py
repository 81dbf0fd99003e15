"""The command that starts Codex as the orchestrator, with `delegate` in place of subagents."""

import os
import subprocess
import tempfile
from collections.abc import Mapping

import msgspec

from agentteamsd.model import requests
from agentteamsd.model.finding import Finding, Reason, Refusal, error, notice
from agentteamsd.model.results import Launch
from agentteamsd.planning.approval import Approval
from agentteamsd.policy import codex_commands
from agentteamsd.policy.codex_account import account_in
from agentteamsd.policy.codex_arguments import choices_in
from agentteamsd.policy.codex_wiring import CONFIG, intrusions
from agentteamsd.policy.grants import delegating_server
from agentteamsd.runner.codex_session import Session, read_config, rendered_team
from agentteamsd.runner.delegation import command_for
from agentteamsd.service.codex_workspace import Writable
from agentteamsd.service.project import Project

TESTED_VERSION = "0.177.4"
_TRIAL_SECONDS = 30
# Given no task, Codex checks its settings, says this and stops before it calls a model.
_ACCEPTED = "No prompt provided"


def codex_command(project: Project, approval: Approval, params: requests.Launch) -> Launch:
    brief, machine, environment = approval.brief, project.machine, params.environment
    session = _session(project, params)
    configs = [*session.config_files(), f"{project.path}/{CONFIG}"]
    if reserved := [found for path in configs for found in intrusions(path, read_config(path))]:
        raise Refusal(Reason.POLICY, *reserved)
    writable = Writable(project.path, environment)
    for program in (session.program, brief.python):
        writable.check_program(program)

    team, user = rendered_team(project.path), session.settings()
    access = writable.access(project, approval, session)
    if not codex_commands.may_write(codex_commands.orchestrator_in(team)):
        access = {path: right for path, right in access.items() if right == "deny"}
    shim = delegating_server(brief, msgspec.json.encode(session).decode())
    server = codex_commands.server_table(shim, machine, account_in(user).variables)
    options = codex_commands.orchestrator_options(team, brief, access, server, user)

    # Codex runs git, node and our server outside its sandbox, so only its shell gets all of PATH.
    whole = environment.get("PATH", os.defpath)
    exposed = list(filter(writable.reaches, whole.split(os.pathsep)))
    path = os.pathsep.join(each for each in whole.split(os.pathsep) if each not in exposed)
    added = {"PATH": path or os.defpath} if exposed else {}
    if exposed:
        options += codex_commands.override("shell_environment_policy.set.PATH", whole)

    leading = [session.program, *options, "exec", "--strict-config", "--skip-git-repo-check", "-"]
    for argv in (leading, command_for(None, machine, brief, session, None).argv):
        _try_switches(argv, {"HOME": session.user_home, "PATH": whole, **added}, machine.home)
    findings = [_shortened_path(exposed)] if exposed else []
    return Launch([session.program, *options, *params.args], project.path, added, findings)


def _session(project: Project, params: requests.Launch) -> Session:
    home = params.environment.get("HOME") or os.path.expanduser("~")
    given = params.environment.get("CODEX_HOME") or f"{home}/.codex"
    codex_home = os.path.join(project.path, given)
    return Session(params.program, home, codex_home, choices_in(params.args))


def _try_switches(argv: list[str], environment: Mapping[str, str], private: str) -> None:
    """Without `--strict-config` Codex passes over a key that it does not know.

    The session itself runs without it, or any stale key of the user's would stop it.
    """
    with tempfile.TemporaryDirectory(dir=private, prefix="codex-") as empty:
        try:
            said = subprocess.run(
                argv,
                cwd=empty,
                env={**environment, "CODEX_HOME": empty},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TRIAL_SECONDS,
            ).stderr.decode(errors="replace")
        except subprocess.TimeoutExpired:
            said = f"nothing, for {_TRIAL_SECONDS} seconds"
        except OSError as problem:
            message = f"{argv[0]} cannot be started: {problem.strerror}."
            finding = error("codex-unusable", argv[0], message, "Install Codex again.")
            raise Refusal(Reason.BAD_INPUT, finding) from None
    if _ACCEPTED not in said:
        words = " ".join(said.split())[:400].rstrip(".") or "nothing"
        message = f"This Codex does not accept the switches that hold the policy. It says: {words}."
        fix = f"Use Codex {TESTED_VERSION} or, if it names a setting of yours, correct that."
        raise Refusal(Reason.POLICY, error("codex-switches", argv[0], message, fix))


def _shortened_path(exposed: list[str]) -> Finding:
    listed = ", ".join(each or "." for each in exposed)
    message = f"The orchestrator can write {listed}, so only its shell looks there for programs."
    return notice("path-shortened", "", message, "Keep your MCP servers and hooks elsewhere.")
