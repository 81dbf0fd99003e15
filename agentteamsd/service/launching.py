"""`launch`: the command that starts a host under the write policy, if the team is fit for it."""

import asyncio

from agentteamsd.model import requests
from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import SWITCH
from agentteamsd.model.finding import Reason, Refusal, error, errors_in
from agentteamsd.model.paths import BRIEF
from agentteamsd.model.results import Launch
from agentteamsd.planning.approval import Approval
from agentteamsd.planning.plan import Mode
from agentteamsd.planning.sync import SyncPlanner
from agentteamsd.service.launch_claude import claude_command
from agentteamsd.service.launch_codex import codex_command
from agentteamsd.service.project import Project
from agentteamsd.service.queries import audit_of
from agentteamsd.service.service import Service


async def launch(service: Service, params: requests.Launch) -> Launch:
    """The command that starts a host under the write policy. The client runs it."""
    project = service.project(params.project)
    approval = await asyncio.to_thread(fit_to_run, project, Framework(params.host))
    command = codex_command if params.host == "codex" else claude_command
    return await asyncio.to_thread(command, project, approval, params)


def fit_to_run(project: Project, framework: Framework) -> Approval:
    """Refuses a team that is not under the switch, is stale or held, or fails the audit."""

    def refusal(code: str, message: str, fix: str) -> Refusal:
        return Refusal(Reason.POLICY, error(code, BRIEF, message, fix))

    approval = project.stored.approval()
    if not (approval and approval.brief.covers(framework) and framework in approval.powers):
        message = f'No "{SWITCH}" policy has been applied here for {framework}.'
        fix = f"Run `agentteams init --write-policy --targets {framework}`, then `agentteams sync`."
        raise refusal("policy-off", message, fix)
    if approval.brief.sync:  # a team that was only imported has no source to fall behind
        tree, mode = project.snapshot(), Mode(update=True)
        planned = SyncPlanner(tree, project.memo, approval.brief_path, mode, approval).plan()
        if planned.held:
            message = f"A change is held for approval: {'; '.join(planned.held.changes)}."
            raise refusal("held", message, "Take it back, or approve it with `agentteams sync`.")
        plan = planned.plans.get(framework)
        if errors := errors_in(plan.findings if plan else ()):
            raise Refusal(Reason.POLICY, *errors)
        if plan and plan.changes:
            message = f"The team is stale: {plan.changes[0].path} is not what its source renders."
            raise refusal("stale", message, "Run `agentteams sync`.")
        if planned.brief != approval.brief:
            message = "The team is stale: the brief has changed since it was last applied."
            raise refusal("stale", message, "Run `agentteams sync`.")
    audit = audit_of(project, requests.Audit(project.path, framework=framework))
    if errors := errors_in(audit.findings):
        raise Refusal(Reason.POLICY, *errors)
    return approval
