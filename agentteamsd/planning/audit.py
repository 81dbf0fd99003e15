"""Who can write? Answered from the files that the hosts load, with or without a brief."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from agentteamsd.frameworks import copilot
from agentteamsd.frameworks.detect import detect
from agentteamsd.frameworks.names import slug_of, stem_of
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.frameworks.vocabulary import WRITING_SCOPES
from agentteamsd.model.agent import ORCHESTRATOR, Framework, Scope
from agentteamsd.model.brief import SWITCH, Brief
from agentteamsd.model.files import Tree
from agentteamsd.model.finding import Finding, Reason, Refusal, error, errors_in, notice, warning
from agentteamsd.model.paths import BRIEF, join
from agentteamsd.model.power import Power
from agentteamsd.model.results import AuditedAgent, AuditResult
from agentteamsd.planning.approval import Approval
from agentteamsd.planning.build_log import read_build_log
from agentteamsd.planning.inspection import breaches, duplicate_name, inspect_all, namesakes
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.plan import Target
from agentteamsd.planning.wiring_check import Surroundings, wiring_problems
from agentteamsd.policy.brief import brief_file, read_brief
from agentteamsd.policy.claude_wiring import LOCAL_SETTINGS
from agentteamsd.policy.codex_wiring import LAUNCHER_ONLY, launcher_only
from agentteamsd.policy.resolve import ENFORCING, goose_cannot_enforce
from agentteamsd.policy.rules import direct_routes, is_writer, own_server


def _slug(target: Target, path: str, power: Power) -> str:
    if target.host.folder == HOSTS[Framework.COPILOT_VSCODE].folder:  # its `name` is for display
        return slug_of(stem_of(path, *copilot.SUFFIXES))
    return power.name.lower()


def audited(target: Target, path: str, power: Power) -> AuditedAgent:
    routes, granted = list(power.routes), None
    restricted = target.switch and not is_writer(power.name, target.framework)
    if restricted and power.launches and own_server(power, target.host, target.brief):
        routes = direct_routes(power, target.host, target.brief)
        granted = target.brief.mcp_grants[power.name.lower()]
    if restricted and target.framework is Framework.CODEX:
        granted = target.brief.mcp_grants.get(power.name.lower())
    note = routes[0].cause if routes else ""
    if granted and not routes:
        note = f"acts through the runner ({granted.approval})"
    if target.switch and target.framework is Framework.CODEX:
        note = LAUNCHER_ONLY
    return AuditedAgent(
        slug=_slug(target, path, power),
        framework=target.framework,
        path=path,
        scopes=[scope for scope in Scope if scope in power.scopes],
        can_write=bool(routes or (granted and granted.approval == "direct")),
        enforced=power.enforced,
        note=note,
        granted=[tool.value for tool in granted.tools] if granted else [],
    )


@dataclass
class Auditor:
    tree: Tree
    memo: Memo
    approval: Approval | None
    surroundings: Callable[[], Surroundings]
    check_wiring: bool
    agents: list[AuditedAgent] = field(default_factory=list)
    builtins: list[AuditedAgent] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def audit(self, folder: str | None, framework: Framework | None) -> AuditResult:
        brief = self._brief()
        targets = [
            self._target(*team, brief) for team in self._teams(folder or ".", framework, brief)
        ]
        if self.check_wiring:
            self._check_coverage(targets, brief, framework)
        for target in targets:
            self._audit_team(target)
        if not self.agents:
            message = "No host's agents were found."
            fix = "Name their folder, or run `agentteams sync`."
            self.findings.append(notice("no-agents", folder or ".", message, fix))
        return AuditResult(not errors_in(self.findings), self.agents, self.builtins, self.findings)

    def _brief(self) -> Brief:
        try:
            file = brief_file(self.tree)
            return read_brief(BRIEF, file) if file else Brief()
        except Refusal as refusal:
            self.findings += refusal.findings
            return Brief()

    def _teams(
        self, base: str, only: Framework | None, brief: Brief
    ) -> Iterator[tuple[str, Framework]]:
        """The hosts' folders below `base` or, if it has none, `base` itself as a team."""
        # Where two frameworks share a folder, the one that was asked for names it.
        asked = [only] if only else [*brief.targets, *HOSTS]
        usual: dict[str, Framework] = {}
        for framework in asked:
            if framework is not Framework.CAI:
                for folder in (HOSTS[framework].folder, *HOSTS[framework].former_folders):
                    usual.setdefault(join(base, folder), framework)
        found = [(at, framework) for at, framework in usual.items() if self.tree.folder(at)]
        if found or base == ".":
            yield from found
            return
        files = self.tree.folder(base)
        if files is None:
            finding = error("no-folder", base, "There is no such folder.", "Check the path.")
            raise Refusal(Reason.BAD_INPUT, finding)
        declared = brief.sync.framework if brief.sync and brief.sync.source == base else None
        if guessed := only or declared or detect(base, files):
            yield base, guessed

    def _target(self, folder: str, framework: Framework, brief: Brief) -> Target:
        """The team, with the first policy that puts it under the switch."""
        host, log = HOSTS[framework], read_build_log(self.tree, folder, self.memo)
        self.findings += filter(None, [log.damage])
        policies: list[tuple[Brief, str]] = []
        if folder == host.folder and framework in ENFORCING:
            policies += [(self.approval.brief, self.approval.brief_path)] if self.approval else []
            policies.append((brief, BRIEF))
        if log.switch:
            policies.append((replace(log.policy, write_policy=SWITCH), BRIEF))
        for policy, path in policies:
            if policy.covers(framework):
                return Target(host, folder, policy, path)
        return Target(host, folder, replace(brief, write_policy="default"), BRIEF)

    def _check_coverage(self, targets: list[Target], brief: Brief, only: Framework | None) -> None:
        synced = brief.targets
        goose = [target for target in targets if target.framework is Framework.GOOSE]
        in_play = goose or only is Framework.GOOSE or (not only and Framework.GOOSE in synced)
        if any(target.switch for target in goose) or (in_play and brief.covers(Framework.GOOSE)):
            raise Refusal(Reason.POLICY, goose_cannot_enforce(BRIEF))
        present = {target.framework for target in targets}
        for framework in [only] if only else synced or [Framework.CLAUDE]:
            if brief.covers(framework) and framework not in present:
                message = "The brief turns the write policy on, but this team is not rendered yet."
                folder, fix = HOSTS[framework].folder, "Run `agentteams sync`."
                self.findings.append(error("wiring-missing", folder, message, fix))
        if not (brief.switch_on or any(target.switch for target in targets)):
            message = "No team here is under the write policy, so it has no wiring to check."
            fix = "Turn it on with `agentteams init --write-policy`."
            self.findings.append(notice("policy-off", BRIEF, message, fix))

    def _audit_team(self, target: Target) -> None:
        files = self.tree.folder(target.folder) or {}
        rows: dict[str, AuditedAgent] = {}
        names: dict[str, str] = {}
        for path, seen in inspect_all(target, files, self.memo, "all").items():
            if target.switch:
                self.findings += breaches(target, path, files[path], seen)
            else:
                self.findings += seen.unreadable
            if seen.power:
                rows[path], names[path] = audited(target, path, seen.power), seen.power.name
            if seen.power and seen.power.unloadable:
                message = f"{target.host.title} does not load this file: {seen.power.unloadable}."
                self.findings.append(warning("not-loaded", path, message, "Correct its header."))
        for group in namesakes(names.items()):
            self.findings.append(duplicate_name(group))
            for path in group:  # either file can replace the other, so neither one's limits hold
                note = rows[path].note or "another file has the same name"
                rows[path] = replace(rows[path], can_write=True, note=note)
        self.agents += rows.values()
        if any(not row.enforced for row in rows.values()):
            self.findings.append(_unenforced(target))
        if rows:
            self._audit_host(target, {row.slug for row in rows.values()})

    def _audit_host(self, target: Target, slugs: set[str]) -> None:
        claude = target.framework is Framework.CLAUDE
        wired = target.switch and target.framework in ENFORCING
        sandboxed = claude and target.brief.sandboxed and self.check_wiring
        gated = False
        if target.usual and (wired or sandboxed):
            led = ORCHESTRATOR in slugs
            problems = wiring_problems(self.tree, target, self.surroundings(), orchestrator=led)
            at_fault = {finding.path for finding in errors_in(problems)}
            # As in a fresh clone, since git ignores that file.
            root_only = at_fault == {LOCAL_SETTINGS} and not self.tree.file(LOCAL_SETTINGS)
            gated = claude and wired and (root_only or not at_fault)
            if self.check_wiring:
                self.findings += problems
            elif root_only:
                message = "Here the write policy holds only in a session that starts at the root."
                fix = "Run `agentteams sync`, which writes this file for this machine."
                self.findings.append(notice("wiring-subfolder", LOCAL_SETTINGS, message, fix))
            elif at_fault:
                message = "The host's settings do not hold the write policy."
                fix = "Run `agentteams audit --check-wiring` for the details."
                self.findings.append(warning("wiring", target.folder, message, fix))
        note = "stopped by the gate" if gated else LAUNCHER_ONLY if wired and not claude else ""
        self.builtins += (
            AuditedAgent(
                slug=name,
                framework=target.framework,
                path=None,
                scopes=[scope for scope in Scope if scope in scopes],
                can_write=bool(scopes & WRITING_SCOPES) and not gated,
                enforced=gated,
                note=note,
            )
            for name, scopes in target.host.builtins.items()
            if name.lower() not in slugs
        )


def _unenforced(target: Target) -> Finding:
    if target.switch and target.framework is Framework.CODEX:
        return launcher_only(target.folder)
    message = (
        f"{target.host.title} ignores the limits that these files declare: any agent can write."
    )
    return warning("not-enforced", target.folder, message, "Do not rely on them there.")
