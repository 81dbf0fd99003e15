"""Plans the files outside a target's folder: instructions, the host's settings, pinned scripts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from agentteamsd import pinned
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import Brief
from agentteamsd.model.document import text_of
from agentteamsd.model.files import Change, File, Tree, digest_of, identity
from agentteamsd.model.finding import Reason, Refusal, error, notice
from agentteamsd.model.paths import BRIEF, join, leaves_project
from agentteamsd.planning.build_log import Record, Shared, read_build_log
from agentteamsd.planning.fences import IGNORES, INSTRUCTIONS, Fence
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.ownership import Action, carry_out, choose_action
from agentteamsd.planning.plan import Mode, Plan, Target, usual_target
from agentteamsd.planning.settings import SELF_RECORD, merged
from agentteamsd.planning.source import Instructions, Team, base_of
from agentteamsd.policy.claude_wiring import LOCAL_SETTINGS, SETTINGS, claude_entries
from agentteamsd.policy.codex_wiring import CODEX_ENTRIES, CONFIG
from agentteamsd.policy.wiring import Entry

_GITIGNORE = ".claude/.gitignore"
_LOCAL_MARKS = (f'"{SELF_RECORD}":', pinned.GATE)


def instructions_path(target: Target) -> str | None:
    base, name = base_of(target.folder, target.host), target.host.instructions_file
    return join(base, name) if base and name else None


def _imports(path: str) -> set[str]:
    return {f"@{path}", f"@./{path}"}


def has_local_entries(tree: Tree) -> bool:
    """The build-log cannot tell: git changes it, and leaves the local settings as they are."""
    file = tree.file(tree.real_path(LOCAL_SETTINGS) or LOCAL_SETTINGS)
    return bool(file and any(mark.encode() in file.content for mark in _LOCAL_MARKS))


def guarded_inputs(tree: Tree, target: Target, source: str | None) -> tuple[str, ...]:
    """What an agent must not edit, because we would act on it: briefs, and folders with a slash."""
    files = [BRIEF, target.brief_path]
    folders = [source, target.brief.sync.source if target.brief.sync else None]
    spellings = (
        spelling + end
        for paths, end in ((files, ""), (folders, "/"))
        for path in paths
        if path and not leaves_project(path)
        for spelling in (path, tree.real_path(path))
        if spelling
    )
    return tuple(dict.fromkeys(spellings))


def pinned_scripts(target: Target) -> list[str]:
    if target.framework is Framework.GOOSE:
        return [pinned.READER] if target.brief.goose_tool_scoping == "grant" else []
    if not (target.usual and target.switch):
        return []
    if target.framework is Framework.CODEX:
        return [pinned.SHIM]
    return [pinned.GATE, *([pinned.SHIM] if target.brief.needs_runner else [])]


def _needed_by_any_target(brief: Brief) -> set[str]:
    """Claude and Codex share the shim."""
    targets = (usual_target(each, brief, None) for each in brief.targets)
    return {path for target in targets for path in pinned_scripts(target)}


@dataclass
class SharedPlanner:
    tree: Tree
    target: Target
    mode: Mode
    record: Record
    plan: Plan
    shared: dict[str, Shared] = field(init=False)  # the next build-log's
    scripts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.shared = dict(self.record.shared)

    def instructions(self, team: Team) -> None:
        path, given = instructions_path(self.target), team.instructions
        if path is None or (given and given.text is None):
            return
        logged = self.shared.get(path)
        if given and (text := self._unread(given, path)):
            self.block(path, INSTRUCTIONS, f"{text}\n", team.origin)
        elif logged and (self.mode.update or logged.origin == team.origin):
            self.block(path, INSTRUCTIONS, None)

    def _unread(self, given: Instructions, path: str) -> str:
        """What the reader of `path` does not already get, by a link or by an `@` import."""
        if self.tree.real_path(given.path) == self.tree.real_path(path):
            return ""
        file = self.tree.file(path)
        if file and self.target.framework in (Framework.CLAUDE, Framework.GEMINI):
            with suppress(Refusal):  # placing the block reports it
                theirs = INSTRUCTIONS.outside(path, text_of(path, file))
                if _imports(given.path) & set(theirs.split()):
                    return ""
        lines, circular = (given.text or "").split("\n"), _imports(path)
        text = "\n".join(line for line in lines if line.strip() not in circular)
        return text.strip("\n") if text.strip() else ""

    def wiring(self, source: str | None, *, orchestrator: bool) -> None:
        target = self.target
        if target.usual and target.framework is Framework.CODEX:
            self.settings(CONFIG, CODEX_ENTRIES if target.switch else ())
        if target.usual and target.framework is Framework.CLAUDE:
            self._wire_claude(guarded_inputs(self.tree, target, source), orchestrator=orchestrator)
        self.install(pinned_scripts(target))

    def _wire_claude(self, inputs: tuple[str, ...], *, orchestrator: bool) -> None:
        brief, switch = self.target.brief, self.target.switch

        entries = partial(claude_entries, brief, inputs, switch=switch, orchestrator=orchestrator)
        # An import that names no brief says nothing of the sandbox, so it leaves it as it is.
        if self.target.brief_path is None and not self.mode.update:
            return
        self.settings(SETTINGS, entries() if brief.sandboxed else ())
        if self.mode.machine and (switch or has_local_entries(self.tree)):
            local = entries(machine=self.mode.machine) if switch else ()
            self._merge(LOCAL_SETTINGS, local, None)
        ignored = "/settings.local.json\n" if switch else None
        if ignored or _GITIGNORE in self.shared:
            self.block(_GITIGNORE, IGNORES, ignored, forced=True)

    def block(
        self, path: str, fence: Fence, text: str | None, origin: str = "", *, forced: bool = False
    ) -> None:
        try:
            real, file = self._found(path)
            inside = fence.block_of(real, file)
            after: File | None = fence.placed(real, file, text)
        except Refusal as refusal:
            self.plan.findings += refusal.findings
            return
        wanted, on_disk = (None if x is None else digest_of(x.encode()) for x in (text, inside))
        logged = self.shared.get(path)
        if not logged and on_disk not in (None, wanted):
            logged = self._logged_by_another(path)
        action = choose_action(
            wanted=wanted,
            on_disk=on_disk,
            last_written=logged.sha256 if logged else None,
            mode=Mode(overwrite=True) if forced else self.mode,
        )
        change = Change(real, file, after if after and after.text() else None)
        ours = bool(logged) or inside is not None
        if carry_out(self.plan, action, change, once_ours=ours, switch=self.target.switch):
            self._note(path, Shared(wanted, origin) if wanted else None)

    def _logged_by_another(self, path: str) -> Shared | None:
        """Several hosts read AGENTS.md, so a new target may find our block already there."""
        folders = (host.folder for host in HOSTS.values() if host.instructions_file == path)
        logs = (read_build_log(self.tree, folder, Memo()) for folder in folders)
        return next(filter(None, (log.record.shared.get(path) for log in logs)), None)

    def settings(self, path: str, wanted: Sequence[Entry]) -> None:
        logged = self.shared.get(path)
        if wanted or logged:
            ours = self._merge(path, wanted, logged.entries if logged else ())
            if ours is not None:
                self._note(path, Shared(entries=ours) if wanted else None)

    def install(self, scripts: Sequence[str]) -> None:
        """Pinned scripts are always ours: a tampered copy is put back, never kept as a conflict."""
        self.scripts = tuple(scripts)
        dropped = set(self.record.scripts) - _needed_by_any_target(self.target.brief)
        for path in sorted({*scripts, *dropped} & pinned.PATHS):
            if self.tree.real_path(pinned.FOLDER) != pinned.FOLDER:
                message = "The folder for pinned scripts is, or lies behind, a symlink."
                fix = "Make it a real folder of the project."
                self.plan.findings.append(error("symlink", pinned.FOLDER, message, fix))
                return
            found = self.tree.file(path)
            after = File.of(pinned.script(path)) if path in scripts else None
            same = identity(found) == identity(after)
            action = Action.KEEP if same else Action.CHANGE
            carry_out(self.plan, action, Change(path, found, after), once_ours=True, switch=False)

    def _merge(
        self, path: str, wanted: Sequence[Entry], recorded: Sequence[Entry] | None
    ) -> tuple[Entry, ...] | None:
        try:
            real, file = self._found(path)
            after, ours = merged(real, file, wanted, recorded)
        except Refusal as refusal:
            self.plan.findings += refusal.findings
            return None
        action = Action.KEEP if after is file else Action.CHANGE
        known = (_GITIGNORE if recorded is None else path) in self.record.shared
        carry_out(self.plan, action, Change(real, file, after), once_ours=known, switch=False)
        for entry in ours if action is Action.CHANGE else ():
            if entry.displaced is not None:
                message = f'The brief sets "{".".join(entry.keys)}" in place of your value.'
                fix = "Nothing to do; yours comes back once the brief no longer needs this."
                self.plan.findings.append(notice("setting-displaced", path, message, fix))
        return ours

    def _found(self, path: str) -> tuple[str, File | None]:
        # CLAUDE.md is often a link to AGENTS.md: we edit the file behind it and keep the link.
        real = self.tree.real_path(path)
        if real is None:
            message = "This is a symlink that leads outside the project, where we never write."
            fix = "Replace the link with a file."
            raise Refusal(Reason.BAD_INPUT, error("symlink", path, message, fix))
        return real, self.tree.file(real)

    def _note(self, path: str, ours: Shared | None) -> None:
        if ours is None:
            self.shared.pop(path, None)
        else:
            self.shared[path] = ours
