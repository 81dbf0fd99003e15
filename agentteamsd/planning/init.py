"""Plans `init`: finds the team and writes a brief that works."""

from collections.abc import Mapping
from itertools import count
from typing import Any

from agentteamsd.frameworks.detect import detect
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import SWITCH
from agentteamsd.model.document import json_object
from agentteamsd.model.files import Change, File, Tree
from agentteamsd.model.finding import Reason, Refusal, error, errors_in, notice, warning
from agentteamsd.model.paths import BRIEF
from agentteamsd.model.results import InitResult
from agentteamsd.planning.build_log import VERSION, Record, Written, read_build_log
from agentteamsd.planning.fences import saved_like
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.plan import Plan
from agentteamsd.planning.settings import json_like
from agentteamsd.planning.source import is_source, read_file
from agentteamsd.planning.starter import STARTER_TEAM
from agentteamsd.planning.sync import targets_of
from agentteamsd.planning.target import check_folders
from agentteamsd.policy.brief import brief_file, read_brief
from agentteamsd.policy.resolve import ENFORCING

_OWN_FOLDER = "agents"  # no host loads it
_USUAL = [folder for host in HOSTS.values() for folder in (host.folder, *host.former_folders)]
_PLACES = dict.fromkeys([".github/agents", ".github/chatmodes", _OWN_FOLDER, *_USUAL])


def plan_init(
    tree: Tree, targets: tuple[Framework, ...], *, write_policy: bool
) -> tuple[Plan, InitResult]:
    path = tree.real_path(BRIEF) or BRIEF  # a link stays, and the file behind it is edited
    existing, plan = brief_file(tree, path), Plan(".")
    present = read_brief(BRIEF, existing).sync if existing else None
    before = json_object(BRIEF, existing.text()) if existing else {}
    document = dict(before)
    if present:
        source, framework = present.source, present.framework
        framework = framework or detect(source, tree.folder(source) or {}) or Framework.CLAUDE
        targets = tuple(dict.fromkeys(present.targets + targets)) or (Framework.CLAUDE,)
        document["sync"] = {**document["sync"], "targets": list(targets)}
    else:
        targets = tuple(dict.fromkeys(targets)) or (Framework.CLAUDE,)
        source, framework = _source_for(tree, targets, plan)
        document["sync"] = {"source": source, "targets": list(targets)}
        if source != HOSTS[framework].folder:
            document["sync"]["framework"] = framework
    if write_policy or document.get("write_policy") == SWITCH:
        _turn_on(document, targets, present.targets if present else ())

    after = _saved(existing, before, document)
    check_folders(tree, source, targets_of(read_brief(BRIEF, after), BRIEF), BRIEF)
    if after != existing:
        plan.changes.append(Change(path, existing, after))
    written = [change.path for change in plan.changes]
    return plan, InitResult(BRIEF, source, framework, list(targets), written, plan.findings)


def _source_for(tree: Tree, targets: tuple[Framework, ...], plan: Plan) -> tuple[str, Framework]:
    if teams := [(folder, *team) for folder in _PLACES if (team := _team_in(tree, folder))]:
        (folder, framework, agents), *others = teams
        for other, _, _ in others:
            message = f"There are agents here too, but {folder} is taken as the source."
            fix = 'Move the ones that you want into the source, or name this folder as "source".'
            plan.findings.append(warning("other-team", other, message, fix))
        if folder in (HOSTS[target].folder for target in targets):
            return _adopted(tree, folder, framework, agents, plan), framework
        return folder, framework
    source = _free_folder(tree)
    for name, text in STARTER_TEAM.items():
        plan.changes.append(Change(f"{source}/{name}", None, File.of(text.encode())))
    message = "No agents were found in the usual folders, so here is a starter team."
    fix = 'Edit it to suit the project, or name your own folder as "source" in the brief.'
    plan.findings.append(notice("starter-team", source, message, fix))
    return source, Framework.CLAUDE


def _team_in(tree: Tree, folder: str) -> tuple[Framework, dict[str, File]] | None:
    """With the files that are agents, or broken attempts at one."""
    # A folder called "agents" may as well be a program's package, too large to be a team.
    try:
        files = tree.folder(folder) or {}
    except Refusal:
        return None
    framework = detect(folder, files) if files else None
    if framework is None:
        return None
    host = HOSTS[framework]
    readings = {
        path: read_file(host, path, file)
        for path, file in files.items()
        if is_source(host, path[len(folder) + 1 :]) and not file.problem
    }
    if not any(reading.agents for reading in readings.values()):
        return None
    return framework, {
        path: files[path]
        for path, reading in readings.items()
        if reading.agents or errors_in(reading.findings)
    }


def _adopted(
    tree: Tree, folder: str, framework: Framework, agents: Mapping[str, File], plan: Plan
) -> str:
    """Copies a team out of a target's folder, and records the originals as our output."""
    source, log = _free_folder(tree), read_build_log(tree, folder, Memo())
    if log.damage:
        raise Refusal(Reason.BAD_INPUT, log.damage)
    files = dict(log.record.files)
    for path, file in agents.items():
        relative = path[len(folder) + 1 :]
        plan.changes.append(Change(f"{source}/{relative}", None, File.of(file.content)))
        plan.originals[path] = file
        files[relative] = Written(f"{source}/{relative}", source, file.digest)
    record = Record(VERSION, files, log.record.shared, log.record.scripts, log.record.policy)
    plan.changes.append(Change(log.path, log.file, log.rewritten(record, switch=log.switch)))
    message = (
        f"Your {HOSTS[framework].title} agents are copied here; {folder} is generated from now on."
    )
    plan.findings.append(notice("adopted", source, message, f"Edit them in {source}."))
    return source


def _free_folder(tree: Tree) -> str:
    names = (_OWN_FOLDER if number == 1 else f"{_OWN_FOLDER}-{number}" for number in count(1))
    return next(name for name in names if tree.file(name) is None)


def _turn_on(
    document: dict[str, Any], targets: tuple[Framework, ...], earlier: tuple[Framework, ...]
) -> None:
    covered = [target for target in targets if target in ENFORCING]
    if not covered:
        message = f'None of these targets can enforce "{SWITCH}": {", ".join(targets)}.'
        fix = "Add claude or codex to --targets."
        raise Refusal(Reason.POLICY, error("policy-unenforceable", BRIEF, message, fix))
    document["write_policy"] = SWITCH
    if listed := document.get("write_policy_frameworks"):
        added = (target for target in covered if target not in (*earlier, *listed))
        document["write_policy_frameworks"] = [*listed, *added]
    elif len(covered) < len(targets):
        document["write_policy_frameworks"] = covered
    if document.get("privilege_profile") is None:
        document["privilege_profile"] = "confined"


def _saved(existing: File | None, before: dict[str, Any], after: dict[str, Any]) -> File:
    if existing and before == after:
        return existing
    added = {key: value for key, value in after.items() if key not in before}
    if not (existing and before and after == before | added):
        return json_like(existing, after)
    # Only keys were added, so the user's lines can stay exactly as they are.
    theirs = existing.text().rstrip().removesuffix("}").rstrip()
    text = f"{theirs},{json_like(existing, added).text().removeprefix('{')}"
    return saved_like(existing, text)
