"""Plans the removal of all that we added for a host."""

from collections.abc import Iterable, Mapping

from agentteamsd.frameworks.host import Host
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import Brief
from agentteamsd.model.files import Change, File, Tree, identity
from agentteamsd.model.finding import Reason, Refusal, notice
from agentteamsd.model.paths import within
from agentteamsd.planning.build_log import VERSION, BuildLog, Record, read_build_log
from agentteamsd.planning.fences import INSTRUCTIONS
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.plan import Mode, Plan, usual_target
from agentteamsd.planning.settings import parse_settings
from agentteamsd.planning.shared import SharedPlanner, has_local_entries, instructions_path
from agentteamsd.planning.target import check_folders
from agentteamsd.policy.wiring import Machine


def plan_eject(
    tree: Tree, frameworks: Iterable[Framework], originals: Mapping[str, File], machine: Machine
) -> Plan:
    """`originals` are the user's files as they were before we first replaced them."""
    leaving = {HOSTS[framework].folder: HOSTS[framework] for framework in frameworks}
    logs = {host.folder: read_build_log(tree, host.folder, Memo()) for host in HOSTS.values()}
    staying = [log.record for at, log in logs.items() if at not in leaving]
    in_use = {path for record in staying for path in (*record.shared, *record.scripts)}
    whole = Plan(".")
    for folder, host in leaving.items():
        if damage := logs[folder].damage:
            raise Refusal(Reason.BAD_INPUT, damage)
        left_behind = host.framework is Framework.CLAUDE and has_local_entries(tree)
        if left_behind or logs[folder].record != Record(VERSION):
            plan = _removal(tree, host, logs[folder], in_use, machine)
            whole.changes += _restoring(tree, plan, originals)
            whole.skipped += plan.skipped
            whole.findings += plan.findings
    whole.changes = list({change.path: change for change in whole.changes}.values())
    return whole


def _removal(tree: Tree, host: Host, log: BuildLog, in_use: set[str], machine: Machine) -> Plan:
    needs_nothing = Brief(goose_tool_scoping="legacy")  # not even Goose's read server
    target, plan = usual_target(host.framework, needs_nothing, None), Plan(host.folder)
    check_folders(tree, None, [target], host.folder)
    disk = tree.folder(host.folder) or {}
    for relative, written in log.record.files.items():
        path = f"{host.folder}/{relative}"
        if identity(disk.get(path)) == written.sha256:
            plan.changes.append(Change(path, disk[path], None))
        elif path in disk:
            plan.conflicts.append(path)
    shared = SharedPlanner(tree, target, Mode(update=True, machine=machine), log.record, plan)
    shared.wiring(None, orchestrator=False)
    plan.changes = [change for change in plan.changes if change.path not in in_use]
    if (entry := instructions_path(target)) in log.record.shared and entry not in in_use:
        shared.block(entry, INSTRUCTIONS, None)
    if (emptied := log.rewritten(Record(VERSION), switch=False)) != log.file:
        plan.changes.append(Change(log.path, log.file, emptied))
    # What was edited by hand is the user's now. Keeping it is the job, not a failure.
    plan.skipped, plan.conflicts, plan.originals = plan.conflicts, [], {}
    plan.findings = [finding for finding in plan.findings if finding.code != "conflict"] + [
        notice("kept", path, "This was edited by hand, so it stays.", "Remove it if you like.")
        for path in plan.skipped
    ]
    return plan


def _restoring(tree: Tree, plan: Plan, originals: Mapping[str, File]) -> list[Change]:
    changes = {change.path: change for change in plan.changes}
    for path, original in originals.items():
        change, inside = changes.get(path), within(path, plan.folder)
        if change is None and inside and tree.file(path) is None:
            changes[path] = Change(path, None, original)
        elif change and ((inside and not change.after) or _says_the_same(change, original)):
            changes[path] = Change(path, change.before, original)
    return list(changes.values())


def _says_the_same(change: Change, original: File) -> bool:
    """Whether only our reformatting sets the two apart."""
    if change.path.endswith(".json"):
        return parse_settings(change.path, change.after) == parse_settings(change.path, original)
    ours, theirs = change.after.content if change.after else b"", original.content
    if change.path.endswith(".toml"):  # a table that goes may leave its blank line
        return ours.split() == theirs.split()
    return ours.rstrip().splitlines() == theirs.rstrip().splitlines()
