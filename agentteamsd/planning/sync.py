"""Plans a sync: every target of the brief, less whatever must wait for a person."""

from dataclasses import dataclass

import msgspec
from msgspec.structs import astuple, replace

from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import Brief
from agentteamsd.model.files import Tree, digest_of
from agentteamsd.model.finding import Finding, Reason, Refusal, error, notice, warning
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
from agentteamsd.planning.plan import Mode, Plan, Target, usual_target
from agentteamsd.planning.render import Rendered, render_team
from agentteamsd.planning.secrets import without_secret_instructions
from agentteamsd.planning.source import Team, read_team
from agentteamsd.planning.target import check_folders, plan_target
from agentteamsd.policy.brief import brief_file, read_brief
from agentteamsd.policy.claude_wiring import LOCAL_SETTINGS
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
    if not brief.targets:
        message = 'The brief names nothing to render: it has no "sync" with "targets".'
        fix = "Run `agentteams init`, which adds only what is missing."
        raise Refusal(Reason.BAD_BRIEF, error("no-sync", brief_path, message, fix))
    for framework in brief.targets:
        resolve(brief, framework, brief_path)
    return [usual_target(each, brief, brief_path) for each in brief.targets]


def _no_longer_a_target(framework: Framework) -> Finding:
    message = f"{framework} is not among the brief's targets, so these agents are going stale."
    fix = f'Add it to "targets", or remove them with `agentteams eject --framework {framework}`.'
    return warning("not-a-target", HOSTS[framework].folder, message, fix)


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
        is_other = self.approval and self.brief_path != self.approval.brief_path
        # Outside the `try`: a fault in some other brief is no reason to repair anything.
        other = self._brief() if is_other and not self.mode.repair else None
        try:
            wanted = other or self._brief()
            baseline = self._baseline(wanted)
            in_force = tightest(baseline, wanted) if baseline else wanted
            return self._plan_within(wanted, baseline, in_force, approve)
        except Refusal as refusal:
            if approve or not (in_force and in_force.switch_on and in_force.sync):
                raise
            return self._urgent(in_force, refusal)

    def _brief(self) -> Brief:
        return read_brief(self.brief_path, brief_file(self.tree, self.brief_path))

    def _log(self, framework: Framework) -> BuildLog:
        return read_build_log(self.tree, HOSTS[framework].folder, self.memo)

    def _baseline(self, wanted: Brief) -> Brief | None:
        """The policy that may not be loosened, if the switch is on."""
        if self.approval and self.approval.brief.switch_on:
            return self.approval.brief
        return policy_on_disk(wanted, {each: self._log(each) for each in wanted.targets})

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
        target, team, rendered, log = astuple(draft)
        plan = plan_target(self.tree, self.memo, target, team, rendered, log, self.mode, held)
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
            ending = " now." if held else ": nothing is."
            message = f'"{approve}" is not the digest of what is held{ending}'
            fix = "Run `agentteams sync` to see the current changes and their digest."
            raise Refusal(Reason.CONFLICT, error("stale-digest", self.brief_path, message, fix))
        if approve or not held:
            outcome = self._outcome(wanted, drafts, {}, None, baseline)
            # An approval is applied whole or not at all, so it waits while a plan is blocked.
            if not (held and any(plan.blocked for plan in outcome.plans.values())):
                return outcome
        asked_for = drafts
        if in_force != wanted:
            try:
                drafts = self._drafts(in_force, "in force")
            except Refusal:
                message = "The approved source cannot be read, so rendering waits for the new one."
                waiting = error("held", self.brief_path, message, "Approve the held change.")
                return self._urgent(in_force, Refusal(Reason.POLICY, waiting), held)
            gained = {d.target.framework: self._gains(d, baseline) for d in drafts}
        outcome = self._outcome(in_force, drafts, gained, held, baseline)
        if self.mode.repair and in_force != wanted:
            self._spare_a_checkout(list(outcome.plans.values()), asked_for)
        return outcome

    def _spare_a_checkout(self, plans: list[Plan], asked_for: list[_Draft]) -> None:
        """A tree that is wholly as the held brief renders it is git's work, not a hand edit.

        Rewriting it would stop the next `git checkout`, so that is left to an explicit `sync`.
        """
        if all(change.path == LOCAL_SETTINGS for plan in plans for change in plan.changes):
            return
        checker = SyncPlanner(self.tree, self.memo, self.brief_path, Mode(update=True))
        if any(plan.changes or not plan.result().ok for plan in map(checker._plan, asked_for)):
            return
        for plan in plans:
            plan.changes, plan.stubs, plan.originals = [], [], {}
        message = "The output matches the held brief, as after a checkout, so it is left as it is."
        fix = "Approve the change, or run `agentteams sync` to render the approved policy."
        plans[0].findings.append(error("checked-out", self.brief_path, message, fix))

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
        for framework in powers:
            if framework not in plans and self._log(framework).record.files:
                plans[drafts[0].target.framework].findings.append(_no_longer_a_target(framework))
        covered = [plans[draft.target.framework] for draft in drafts if draft.target.switch]
        never_took_effect = not baseline and covered and all(plan.blocked for plan in covered)
        approval = None if never_took_effect else Approval(brief, self.brief_path, powers)
        return SyncPlan(plans, brief, held, approval)

    def _urgent(self, brief: Brief, obstacle: Refusal, held: Held | None = None) -> SyncPlan:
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
        if not (held or revoked or any(plan.changes for plan in plans.values())):
            raise obstacle
        tighter = replace(approval, brief=brief) if approval and revoked else None
        return SyncPlan(plans, brief, held, tighter)

    def _sourceless(self, brief: Brief) -> list[_Draft]:
        assert brief.sync
        team = Team(brief.sync.source, Framework.CAI, {}, {}, frozenset(), [])
        drafts = []
        for framework in filter(brief.covers, brief.sync.targets):
            target, log = usual_target(framework, brief, self.brief_path), self._log(framework)
            check_folders(self.tree, None, [target], self.brief_path)
            waiting = frozenset(written.source for written in log.record.files.values())
            drafts.append(_Draft(target, team, Rendered({}, [], [], waiting), log))
        return drafts
