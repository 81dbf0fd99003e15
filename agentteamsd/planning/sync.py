"""Plans a sync: every target of the brief, less whatever must wait for a person."""

from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import Brief
from agentteamsd.model.files import Tree, digest_of
from agentteamsd.model.finding import Reason, Refusal, error, notice
from agentteamsd.model.results import Held
from agentteamsd.model.value import Value
from agentteamsd.planning.approval import (
    Approval,
    Gains,
    Powers,
    approved_powers,
    gains,
    held_paths,
    policy_on_disk,
    powers_rendered,
)
from agentteamsd.planning.build_log import BuildLog, read_build_log
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.plan import Mode, Plan, Target
from agentteamsd.planning.render import Rendered, render_team
from agentteamsd.planning.secrets import without_secret_instructions
from agentteamsd.planning.source import Team, read_team
from agentteamsd.planning.target import check_folders, plan_target
from agentteamsd.policy.brief import read_brief
from agentteamsd.policy.loosening import differences, tightest
from agentteamsd.policy.resolve import resolve


@dataclass
class SyncPlan:
    plans: dict[Framework, Plan]
    brief: Brief  # the one in force
    held: Held | None = None
    approval: Approval | None = None  # to store before committing


class _Draft(Value, frozen=True):
    """One target, rendered but not yet compared with its folder."""

    target: Target
    team: Team
    rendered: Rendered
    log: BuildLog


def targets_of(brief: Brief, brief_path: str) -> list[Target]:
    if brief.sync is None or not brief.sync.targets:
        message = 'The brief names nothing to render: it has no "sync" with "targets".'
        fix = "Run `agentteams init`, which adds only what is missing."
        raise Refusal(Reason.BAD_BRIEF, error("no-sync", brief_path, message, fix))
    for framework in brief.sync.targets:
        resolve(brief, framework, brief_path)
    return [
        Target(HOSTS[each], HOSTS[each].folder, brief, brief_path) for each in brief.sync.targets
    ]


@dataclass
class SyncPlanner:
    tree: Tree
    memo: Memo
    brief_path: str
    mode: Mode
    approval: Approval | None = None

    def check(self) -> SyncPlan:
        """What the brief asks for, whatever has or has not been approved."""
        brief = self._brief()
        plans = {d.target.framework: self._plan(d) for d in self._drafts(brief)}
        return SyncPlan(plans, brief)

    def plan(self, approve: str | None = None) -> SyncPlan:
        in_force = self.approval.brief if self.approval else None
        try:
            wanted = self._brief()
            baseline = self._baseline(wanted)
            in_force = tightest(baseline, wanted) if baseline else wanted
            return self._plan_within(wanted, baseline, in_force, approve)
        except Refusal as refusal:
            if approve or not (in_force and in_force.switch_on and in_force.sync):
                raise
            return self._urgent(in_force, refusal)

    def _brief(self) -> Brief:
        return read_brief(self.brief_path, self.tree.file(self.brief_path))

    def _log(self, framework: Framework) -> BuildLog:
        return read_build_log(self.tree, HOSTS[framework].folder, self.memo)

    def _baseline(self, wanted: Brief) -> Brief | None:
        """The policy that may not be loosened, if the switch is on."""
        if self.approval and self.approval.brief.switch_on:
            return self.approval.brief
        targets = wanted.sync.targets if wanted.sync else ()
        return policy_on_disk(wanted, {each: self._log(each) for each in targets})

    def _drafts(self, brief: Brief, purpose: str = "wanted") -> list[_Draft]:
        targets, sync = targets_of(brief, self.brief_path), brief.sync
        assert sync
        check_folders(self.tree, sync.source, targets, self.brief_path)
        if self.tree.real_path(sync.source) is None:
            message, fix = "The source leads outside the project.", "Make it a real folder."
            raise Refusal(Reason.BAD_BRIEF, error("outside-project", sync.source, message, fix))
        tree, memo = self.tree, self.memo
        team = read_team(tree, memo, sync.source, sync.framework, instructions=sync.instructions)
        team = without_secret_instructions(team, tree, brief)
        return [
            _Draft(each, team, render_team(team, each, memo, purpose), self._log(each.framework))
            for each in targets
        ]

    def _plan(self, draft: _Draft, held: frozenset[str] = frozenset()) -> Plan:
        target = draft.target
        plan = plan_target(
            self.tree, self.memo, target, draft.team, draft.rendered, draft.log, self.mode, held
        )
        if target.brief.switch_on and not target.switch:
            message = (
                f"The write policy does not cover {target.framework}: its agents keep their tools."
            )
            fix = 'Nothing to do, if you meant to leave it out of "write_policy_frameworks".'
            plan.findings.append(notice("policy-not-applied", self.brief_path, message, fix))
        return plan

    def _plan_within(
        self, wanted: Brief, baseline: Brief | None, in_force: Brief, approve: str | None
    ) -> SyncPlan:
        drafts = self._drafts(wanted)
        # A person who runs `sync` without the switch has asked for just what is in the files.
        cautious = bool(self.mode.repair or baseline or approve)
        if self.mode.repair and self.approval and in_force.sync:
            python = self.approval.brief.python  # it starts Goose's read server
            in_force = replace(in_force, sync=replace(in_force.sync, python=python))
        gained = {d.target.framework: self._gains(d, baseline) for d in drafts if cautious}
        changes = differences(in_force, wanted) + [
            f"{framework}: {slug} {gain}"
            for framework, by_slug in gained.items()
            for slug, found in by_slug.items()
            for gain in found
        ]
        held = Held(digest_of(msgspec.json.encode(changes))[:16], changes) if changes else None
        if approve and approve != (held and held.digest):
            message = f'"{approve}" is not the digest of what is held' + (
                " now." if held else ": nothing is."
            )
            fix = "Run `agentteams sync` to see the current changes and their digest."
            raise Refusal(Reason.CONFLICT, error("stale-digest", self.brief_path, message, fix))
        if approve or not held:
            outcome = self._outcome(wanted, drafts, {}, None, baseline)
            # An approval is applied whole or not at all, so it waits while a plan is blocked.
            if not (held and any(plan.blocked for plan in outcome.plans.values())):
                return outcome
        if in_force != wanted:
            drafts = self._drafts(in_force, "in force")
            gained = {d.target.framework: self._gains(d, baseline) for d in drafts}
        return self._outcome(in_force, drafts, gained, held, baseline)

    def _powers(self, target: Target) -> Powers:
        return approved_powers(self.tree, self.memo, target, self.approval)

    def _gains(self, draft: _Draft, baseline: Brief | None) -> Gains:
        return gains(self._powers(draft.target), draft.rendered, draft.target, baseline)

    def _outcome(
        self,
        brief: Brief,
        drafts: list[_Draft],
        gained: dict[Framework, Gains],
        held: Held | None,
        baseline: Brief | None,
    ) -> SyncPlan:
        plans, powers = {}, dict(self.approval.powers) if self.approval else {}
        for draft in drafts:
            target, waiting = draft.target, gained.get(draft.target.framework, {})
            paths = held_paths(waiting, draft.rendered, target)
            plan = plans[target.framework] = self._plan(draft, paths)
            if plan.blocked:
                continue
            now = {s: p for s, p in powers_rendered(draft.rendered).items() if s not in waiting}
            if waiting or draft.rendered.waiting:
                now = {**self._powers(target), **now}
            powers[target.framework] = now
        covered = [plans[draft.target.framework] for draft in drafts if draft.target.switch]
        never_took_effect = not baseline and covered and all(plan.blocked for plan in covered)
        approval = None if never_took_effect else Approval(brief, self.brief_path, powers)
        return SyncPlan(plans, brief, held, approval)

    def _urgent(self, brief: Brief, obstacle: Refusal) -> SyncPlan:
        """Repairs and revocations go ahead even when nothing can be rendered from the brief."""
        assert brief.sync
        try:
            drafts = self._drafts(brief)
        except Refusal:
            drafts = self._sourceless(brief)
        plans = {}
        for draft in drafts:
            if draft.target.switch and draft.log.switch:
                team = replace(draft.team, findings=list(obstacle.findings))
                plans[draft.target.framework] = self._plan(replace(draft, team=team))
        approval = self.approval
        revoked = approval and approval.brief.switch_on and approval.brief != brief
        if not (revoked or any(plan.changes for plan in plans.values())):
            raise obstacle
        return SyncPlan(
            plans, brief, None, replace(approval, brief=brief) if approval and revoked else None
        )

    def _sourceless(self, brief: Brief) -> list[_Draft]:
        assert brief.sync
        team = Team(brief.sync.source, Framework.CAI, {}, {}, frozenset(), [])
        drafts = []
        for framework in filter(brief.covers, brief.sync.targets):
            host, log = HOSTS[framework], self._log(framework)
            target = Target(host, host.folder, brief, self.brief_path)
            check_folders(self.tree, None, [target], self.brief_path)
            waiting = frozenset(written.source for written in log.record.files.values())
            drafts.append(_Draft(target, team, Rendered({}, [], [], waiting), log))
        return drafts
