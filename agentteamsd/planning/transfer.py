"""Plans the one-off moves of a team to another host: import, convert and bridge."""

import shlex
from dataclasses import dataclass

from msgspec.structs import replace

from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import SWITCH, Brief
from agentteamsd.model.files import File, Tree
from agentteamsd.model.finding import Finding, Reason, Refusal, error, notice, warning
from agentteamsd.model.paths import BRIEF, REFERENCES, leaves_project
from agentteamsd.planning import build_log
from agentteamsd.planning.approval import (
    Approval,
    approved_powers,
    gains,
    policy_on_disk,
    powers_rendered,
)
from agentteamsd.planning.bridge import pointers_to
from agentteamsd.planning.inspection import inspect
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.plan import Mode, Plan, Target
from agentteamsd.planning.render import Rendered, render_team, side_file
from agentteamsd.planning.secrets import link_to_secret
from agentteamsd.planning.source import Team
from agentteamsd.planning.target import check_folders, plan_target
from agentteamsd.policy import control_plane
from agentteamsd.policy.brief import read_brief
from agentteamsd.policy.loosening import differences, tightest
from agentteamsd.policy.resolve import ENFORCING, resolve


def target_for(tree: Tree, framework: Framework, output: str | None, brief: str | None) -> Target:
    host = HOSTS[framework]
    described = read_brief(brief, tree.file(brief)) if brief else Brief()
    return Target(host, output or host.folder, described, brief)


@dataclass
class TransferPlanner:
    tree: Tree
    memo: Memo
    target: Target
    mode: Mode
    approval: Approval | None

    def __post_init__(self) -> None:
        check_folders(self.tree, None, [self.target], self.target.folder)
        self.log = build_log.read_build_log(self.tree, self.target.folder, self.memo)

    def plan_import(self, team: Team) -> tuple[Plan, Approval | None]:
        target = self.target
        self._check_import()
        rendered = render_team(team, target, self.memo)
        plan = self._plan(team, rendered, self.mode)
        if target.brief.switch_on and not target.switch:
            reason = resolve(target.brief, target.framework, self._place).reason
            message = f"The write policy is off for this import: {reason}"
            finding = notice("policy-not-applied", self._place, message, "Nothing to do.")
            plan.findings.append(finding)
        if not (target.brief_path and target.usual):
            return plan, None
        if not self.mode.overwrite and not self._is_approved(rendered):
            return plan, None
        powers = dict(self.approval.powers) if self.approval else {}
        powers[target.framework] = powers_rendered(rendered)
        return plan, Approval(target.brief, target.brief_path, powers)

    def plan_convert(self, team: Team) -> Plan:
        rendered = render_team(team, self.target, self.memo)
        for path, file in (self.tree.folder(team.folder) or {}).items():
            relative = path[len(team.folder) + 1 :]
            wanted = relative.startswith(f"{REFERENCES}/") or relative == "SETUP-REQUIRED.md"
            if not wanted or relative in (build_log.PATH, *control_plane.FILES):
                continue
            if obstacle := self._copy_obstacle(path, relative, file):
                rendered.findings.append(obstacle)
                continue
            # An origin of their own, or a later sync would take them for deleted agents.
            origin = f"{team.origin}/{REFERENCES}"
            copy = side_file(self.target, relative, file.content, team.recorded(path), origin)
            rendered.outputs[copy.path] = copy
        return self._plan(team, rendered, self.mode)

    def plan_bridge(self, team: Team) -> Plan:
        if leaves_project(team.folder) or self.target.host.bundle:
            message = "A bridge points from a host's folder to a team in the same project."
            fix = "Copy the team with `agentteams import` instead."
            raise Refusal(Reason.BAD_INPUT, error("no-bridge", team.folder, message, fix))
        pointers = pointers_to(team)
        rendered = render_team(pointers, self.target, Memo())
        return self._plan(pointers, rendered, replace(self.mode, update=True))

    def refuse_under_switch(self, command: str, source: str) -> None:
        """Convert and bridge do none of the narrowing."""
        target, brief = self.target, self.target.brief_path or BRIEF
        if not (self._reads_as_on or target.switch):
            return
        words = ["sync", "--description", brief]
        if target.framework in (Framework.CLAUDE, Framework.GOOSE):
            words = ["--interop-from", source, "--framework", target.framework]
            words += ["--output", target.folder, "--description", brief, "--overwrite"]
        instead = shlex.join(["agentteams", *words])
        message = f'This team is under "{SWITCH}", which {command} does not apply: use `{instead}`.'
        fix = "Run that instead."
        if words[0] == "sync":
            fix = f'Run that instead, with "{target.framework}" among the brief\'s targets.'
        findings = [error("under-switch", target.folder, message, fix)]
        try:
            resolve(target.brief, target.framework, brief)
        except Refusal as refusal:
            findings += refusal.findings
        raise Refusal(Reason.POLICY, *findings, *filter(None, [self.log.damage]))

    @property
    def _place(self) -> str:
        return self.target.brief_path or self.target.folder

    @property
    def _reads_as_on(self) -> bool:
        approved = self.approval and self.approval.brief.covers(self.target.framework)
        enforcing = self.target.framework in ENFORCING
        return self.log.switch or bool(approved and enforcing and self.target.usual)

    def _plan(self, team: Team, rendered: Rendered, mode: Mode) -> Plan:
        check_folders(self.tree, team.folder, [self.target], team.folder)
        plan = plan_target(self.tree, self.memo, self.target, team, rendered, self.log, mode)
        if plan.blocked:
            raise Refusal(Reason.POLICY, *plan.findings)
        return plan

    def _copy_obstacle(self, path: str, relative: str, file: File) -> Finding | None:
        target = self.target
        if file.problem:
            message = f"This {file.problem}, so it is not copied."
            return error("unreadable", path, message, "Make it a plain file.")
        if secret := link_to_secret(self.tree, path, target.brief):
            return secret
        power = inspect(target, f"{target.folder}/{relative}", file).power
        if power and not power.unloadable:
            message = f"{target.host.title} would load this as an agent, so it is not copied."
            return warning("reference-dropped", path, message, "Keep it outside the team's folder.")
        return None

    def _check_import(self) -> None:
        target = self.target

        def refuse(code: str, message: str, fix: str) -> Refusal:
            damage = filter(None, [self.log.damage])
            return Refusal(Reason.POLICY, error(code, self._place, message, fix), *damage)

        if not resolve(target.brief, target.framework, self._place).enabled:
            if self._reads_as_on and not (target.brief_path and self.mode.overwrite):
                message = f'This team is under "{SWITCH}"; this import would hand its tools back.'
                fix = "Pass --description with the brief, and --overwrite."
                raise refuse("under-switch", message, fix)
        elif target.framework is Framework.CODEX:
            message = (
                "Codex holds the write policy only through its launcher, which `sync` sets up."
            )
            fix = 'Add "codex" to the brief\'s sync targets and run `agentteams sync`.'
            raise refuse("policy-needs-sync", message, fix)
        elif self.mode.preserve_existing:
            message = "Under the write policy every agent is rendered anew; none can be preserved."
            raise refuse("preserve-under-switch", message, "Drop --preserve-existing.")
        elif target.brief.needs_runner and not target.usual:
            message = f"The runner is installed only for a team in {target.host.folder}."
            raise refuse("runner-location", message, f"Pass --output {target.host.folder}.")

    def _is_approved(self, rendered: Rendered) -> bool:
        """Without --overwrite an import is no approval, so it may not loosen the team."""
        target, stored = self.target, self.approval
        baseline = stored.brief if stored and stored.brief.switch_on else None
        baseline = baseline or policy_on_disk(target.brief, {target.framework: self.log})
        if baseline is None:
            return True
        wanted = replace(target.brief, sync=baseline.sync)  # an import renders no other target
        changes = differences(tightest(baseline, wanted), wanted)
        if not target.switch:
            return False
        before = approved_powers(self.tree, self.memo, target, stored)
        gained = gains(before, rendered, target, baseline)
        changes += [f"{slug} {gain}" for slug, found in gained.items() for gain in found]
        if changes:
            message = f"This import would loosen the team: {'; '.join(changes)}."
            fix = "Pass --overwrite to approve that."
            raise Refusal(Reason.POLICY, error("loosening", self._place, message, fix))
        return wanted == target.brief
