"""`init`, `import`, `convert` and `bridge`."""

import msgspec
from msgspec.structs import replace

from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model import requests
from agentteamsd.model.agent import Framework
from agentteamsd.model.files import File
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.model.results import InitResult, TeamResult
from agentteamsd.planning.approval import Approval
from agentteamsd.planning.init import plan_init
from agentteamsd.planning.plan import Mode, Plan
from agentteamsd.planning.secrets import without_secret_instructions
from agentteamsd.planning.source import Team, assemble, read_file, read_team
from agentteamsd.planning.transfer import TransferPlanner, target_for
from agentteamsd.service.project import Project
from agentteamsd.service.service import Service
from agentteamsd.service.syncing import announce, sandbox_needs

_INLINE = "(inline)"


async def init(service: Service, params: requests.Init) -> InitResult:
    """Find the project's team and write a brief that works."""
    project = service.project(params.project)

    def job() -> InitResult:
        tree = project.snapshot()
        plan, result = plan_init(tree, params.targets, write_policy=params.write_policy)
        project.carry_out([plan], project.stored.approval(), dry_run=False)
        return result

    return await project.exclusively(job)


async def import_team(service: Service, params: requests.Import) -> TeamResult:
    """Render a team for another host, once. It reads a brief only if one is named."""
    project = service.project(params.project)
    if (params.interop_from is None) == (params.cai is None):
        message, fix = "An import needs exactly one source.", "Pass --interop-from, or `cai`."
        raise Refusal(Reason.BAD_INPUT, error("no-source", ".", message, fix))

    def job() -> TeamResult:
        planner = _planner(project, params, preserve_existing=params.preserve_existing)
        if params.interop_from is None:
            team = _inline_team(File.of(msgspec.json.encode(params.cai)))
        else:
            team = _team(project, planner, params.interop_from, params.interop_source_framework)
        plan, approval = planner.plan_import(team)
        if params.framework is Framework.CLAUDE:
            plan.findings += sandbox_needs(planner.target.brief)
        return _carry_out(project, params, plan, approval or planner.approval)

    return await project.exclusively(job)


async def convert(service: Service, params: requests.Convert) -> TeamResult:
    """Import a team with its references/ folder. A team under the write policy is refused."""
    project = service.project(params.project)

    def job() -> TeamResult:
        planner, team = _outside_the_switch(
            project, params, "convert", params.convert_from, params.interop_source_framework
        )
        return _carry_out(project, params, planner.plan_convert(team), planner.approval)

    return await project.exclusively(job)


async def bridge(service: Service, params: requests.Bridge) -> TeamResult:
    """Write stubs that point at the source team. A team under the write policy is refused."""
    project = service.project(params.project)

    def job() -> TeamResult:
        planner, team = _outside_the_switch(
            project, params, "bridge", params.bridge_from, params.bridge_source_framework
        )
        plan = planner.plan_bridge(team)
        if params.bridge_check:
            result = plan.result()
            return replace(result, ok=result.ok and not plan.changes)
        return _carry_out(project, params, plan, planner.approval)

    return await project.exclusively(job)


def _outside_the_switch(
    project: Project,
    params: requests.Transfer,
    command: str,
    source: str,
    framework: Framework | None,
) -> tuple[TransferPlanner, Team]:
    """For a command that does no narrowing. It is refused before its source is read."""
    planner = _planner(project, params)
    planner.refuse_under_switch(command, project.relative(source))
    return planner, _team(project, planner, source, framework)


def _planner(
    project: Project, params: requests.Transfer, *, preserve_existing: bool = False
) -> TransferPlanner:
    project.publish("progress", {"stage": "planning", "framework": params.framework})
    tree = project.snapshot()
    output = params.output and project.relative(params.output, follow=False)
    brief = params.description and project.relative(params.description)
    mode = Mode(
        overwrite=params.overwrite, preserve_existing=preserve_existing, machine=project.machine
    )
    target = target_for(tree, params.framework, output, brief)
    return TransferPlanner(tree, project.memo, target, mode, project.stored.approval())


def _team(
    project: Project, planner: TransferPlanner, source: str, framework: Framework | None
) -> Team:
    folder, brief = project.relative(source), planner.target.brief
    sync = brief.sync
    if folder.endswith(HOSTS[Framework.CAI].suffix) and (document := planner.tree.file(folder)):
        return _inline_team(document, folder)
    if sync and sync.source == folder:
        framework = framework or sync.framework
    instructions = sync.instructions if sync else True
    team = read_team(planner.tree, project.memo, folder, framework, instructions=instructions)
    return without_secret_instructions(team, planner.tree, brief)


def _inline_team(document: File, path: str = _INLINE) -> Team:
    reading = read_file(HOSTS[Framework.CAI], path, document)
    return assemble(path, Framework.CAI, {path: reading}, {path: document.digest})


def _carry_out(
    project: Project, params: requests.Transfer, plan: Plan, approval: Approval | None
) -> TeamResult:
    if not params.dry_run:
        project.publish("progress", {"stage": "writing", "framework": params.framework})
    (result,) = project.carry_out([plan], approval, dry_run=params.dry_run)
    if not params.dry_run:
        announce(project, {params.framework: result})
    return result
