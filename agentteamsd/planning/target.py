"""Plans one target. Import, sync, the watcher, convert, bridge and eject all come through here."""

from collections.abc import Iterable

from agentteamsd.model.agent import ORCHESTRATOR, Framework
from agentteamsd.model.brief import SWITCH, AgentPolicy, Brief
from agentteamsd.model.files import Change, File, Tree, identity
from agentteamsd.model.finding import Reason, Refusal, error, errors_in, warning
from agentteamsd.model.paths import REFERENCES, leaves_project, overlap
from agentteamsd.planning.build_log import VERSION, BuildLog, Record
from agentteamsd.planning.folder import FolderPlanner
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.ownership import Action, carry_out
from agentteamsd.planning.plan import Mode, Plan, Target
from agentteamsd.planning.render import Rendered
from agentteamsd.planning.shared import SharedPlanner
from agentteamsd.planning.source import Team
from agentteamsd.policy import control_plane
from agentteamsd.policy.codex_wiring import launcher_only


def check_folders(tree: Tree, source: str | None, targets: Iterable[Target], place: str) -> None:
    """A source and a target, or two targets, never share a folder."""
    taken = {"the source": tree.real_path(source) or source} if source else {}
    for target in targets:
        folder, references = target.folder, f"{target.folder}/{REFERENCES}"
        real = None if leaves_project(folder) else tree.real_path(folder)
        if real is None or real == "." or ".git" in real.casefold().split("/"):
            message = f'The folder for {target.framework}, "{folder}", is not inside the project.'
            fix = "Use a real folder inside the project, or name the project with --project."
            raise Refusal(Reason.BAD_INPUT, error("outside-project", folder, message, fix))
        if tree.real_path(references) != f"{real}/{REFERENCES}":
            message = "This is a symlink, so the build-log and rosters would be written elsewhere."
            fix = "Make it a real folder."
            raise Refusal(Reason.BAD_INPUT, error("symlink", references, message, fix))
        for owner, other in taken.items():
            if overlap(real, other):
                message = f"{target.framework} would be written to {folder}, shared with {owner}."
                fix = "Drop one of the two, or move the source to a folder of its own."
                raise Refusal(Reason.BAD_INPUT, error("shared-folder", place, message, fix))
        taken[target.framework] = real


def plan_target(
    tree: Tree,
    memo: Memo,
    target: Target,
    team: Team,
    rendered: Rendered,
    log: BuildLog,
    mode: Mode,
    held: frozenset[str] = frozenset(),
) -> Plan:
    plan = Plan(target.folder, rendered.agents, findings=team.findings + rendered.findings)
    if log.damage and not mode.overwrite:
        plan.findings.append(log.damage)
        plan.blocked = True
        return plan
    disk = tree.folder(target.folder) or {}
    folder = FolderPlanner(target, mode, disk, log.record.files, rendered, plan)
    folder.reconcile(team.origin, held, memo)
    led = any(name.lower() == ORCHESTRATOR for name in folder.names.values())
    shared = SharedPlanner(tree, target, mode, log.record, plan)
    shared.instructions(team)
    shared.wiring(team.folder, orchestrator=led)

    if target.switch and errors_in(plan.findings):
        plan.blocked = True
        if not (log.switch and mode.update):
            plan.changes, plan.originals = [], {}
            return plan
        folder.keep_only_urgent(team)
        repaired = {change.path for change in plan.changes}
        plan.conflicts = [path for path in plan.conflicts if path not in repaired]
        plan.findings = [each for each in plan.findings if each.path not in repaired]
        # The wiring is put right too; what stands in its way has been reported above.
        wiring = Plan(target.folder)
        shared = SharedPlanner(tree, target, mode, log.record, wiring)
        shared.wiring(
            team.folder, orchestrator=f"{ORCHESTRATOR}{target.host.suffix}" in folder.files or led
        )
        plan.changes += wiring.changes
    elif control_plane.sandboxed(target.brief, target.framework):
        _add_stubs(tree, target, plan)
    if target.switch and target.framework is Framework.CODEX:
        plan.findings.append(launcher_only(target.folder))
    if target.switch and not target.usual:
        message = f"{target.host.title} does not load this folder, so its settings are not wired."
        fix = f"Import into {target.host.folder} to have the policy enforced."
        plan.findings.append(warning("not-wired", target.folder, message, fix))

    record = Record(
        VERSION,
        dict(sorted(folder.files.items())),
        dict(sorted(shared.shared.items())),
        shared.scripts,
        _policy_record(target.brief) if target.switch else None,
    )
    after = log.rewritten(record, switch=target.switch)
    rewrite = Action.DISPLACE if log.damage else Action.CHANGE
    action = Action.KEEP if identity(after) == identity(log.file) else rewrite
    ours = bool(log.damage) or log.record != Record(VERSION)
    carry_out(plan, action, Change(log.path, log.file, after), once_ours=ours, switch=False)
    return plan


def _policy_record(brief: Brief) -> Brief:
    """Enough to tell, in a fresh clone, what the files were rendered with."""
    return Brief(
        write_policy=SWITCH,
        privilege_profile=brief.privilege_profile,
        mcp_grants=dict(sorted(brief.mcp_grants.items())),
        agent_policies=dict.fromkeys(sorted(brief.agent_policies), AgentPolicy()),
    )


def _add_stubs(tree: Tree, target: Target, plan: Plan) -> None:
    for relative, text in control_plane.STUBS.items():
        path = f"{target.folder}/{relative}"
        if tree.file(path) is None:
            plan.stubs.append(Change(path, None, File.of(text.encode())))
    if target.framework is Framework.GOOSE:
        message = "The profile asks for a sandbox, and Goose has none that a file can turn on."
        fix = "Start Goose inside a sandbox of your own."
        plan.findings.append(warning("no-sandbox", target.brief_path or "", message, fix))
