"""Plans the files inside a target's folder."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from agentteamsd.model.agent import ORCHESTRATOR
from agentteamsd.model.files import Change, File, identity
from agentteamsd.planning.build_log import Written
from agentteamsd.planning.inspection import (
    breaches,
    duplicate_name,
    inspect,
    inspect_all,
    namesakes,
)
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.ownership import Action, carry_out, choose_action
from agentteamsd.planning.plan import Mode, Plan, Target
from agentteamsd.planning.render import Output, Rendered, render_agent
from agentteamsd.planning.source import Team, read_file, teammates_of
from agentteamsd.policy.loosening import new_capabilities
from agentteamsd.policy.sections import without_sections


@dataclass
class FolderPlanner:
    target: Target
    mode: Mode
    disk: Mapping[str, File]
    logged: Mapping[str, Written]  # by path below the folder, as the build-log has them
    rendered: Rendered
    plan: Plan
    files: dict[str, Written] = field(default_factory=dict)  # the next build-log's
    names: dict[str, str] = field(default_factory=dict)  # of the agents that will be there, by path

    def reconcile(self, origin: str, held: frozenset[str], memo: Memo) -> None:
        """`held` are the paths whose change waits for approval."""
        outputs, disk, cut = self.rendered.outputs, self.disk, len(self.target.folder) + 1
        if self.target.host.bundle and self.rendered.waiting:
            held |= outputs.keys() & disk.keys()  # rewriting it would drop the broken agent
        settled = set()
        for path, output in outputs.items():
            found = disk.get(path)
            if found and found.digest == output.file.digest and not found.link:
                self.plan.unchanged.append(path)
            elif path in held or not self._place(path, found, output):
                continue
            settled.add(path)
            self.files[path[cut:]] = output.written
            if output.agent:
                self.names[path] = output.agent.slug
        for relative in sorted(self.logged.keys() - self.files.keys()):
            path, written = f"{self.target.folder}/{relative}", self.logged[relative]
            if path not in disk:
                continue
            gone = not (path in outputs or path in held) and self._is_retired(written, origin)
            if gone and self._place(path, disk[path], None):
                settled.add(path)
            else:
                self.files[relative] = written
        if not self.target.host.bundle:
            self._check_the_rest({p: disk[p] for p in sorted(disk.keys() - settled)}, held, memo)

    def keep_only_urgent(self, team: Team) -> None:
        """Reduces a blocked plan to putting right those of our files that fail the audit."""
        self.plan.changes, self.plan.originals, self.files = [], {}, dict(self.logged)
        for relative, written in self.logged.items():
            path = f"{self.target.folder}/{relative}"
            found, output = self.disk.get(path), self.rendered.outputs.get(path)
            if found is None or (found.problem and not found.link):
                continue
            edited = identity(found) != written.sha256
            current = output and identity(found) == output.file.digest
            if current or (edited and not self.mode.repair) or not self._fails(path, found, output):
                continue
            after = output.file if output else self._salvaged(path, found, team)
            self.plan.changes.append(Change(path, found, after, edited))
            if after:
                self.files[relative] = replace(written, sha256=after.digest)
            else:
                del self.files[relative]

    def _is_retired(self, written: Written, origin: str) -> bool:
        if written.origin not in (origin, ""):
            return False
        source = written.source
        while source and source not in self.rendered.waiting:
            source = source.rpartition("/")[0]
        return not source

    def _place(self, path: str, found: File | None, output: Output | None) -> bool:
        written = self.logged.get(path[len(self.target.folder) + 1 :])
        after = output.file if output else None
        action = choose_action(
            wanted=identity(after),
            on_disk=identity(found),
            last_written=written.sha256 if written else None,
            mode=self.mode,
        )
        if found and after and self.mode.preserve_existing and self._same_agent(path, found, after):
            self.plan.unchanged.append(path)
            return False
        may_repair = action is Action.CONFLICT and self.mode.repair and self.target.switch
        if may_repair and written and found and self._fails(path, found, output):
            action = Action.DISPLACE
        change = Change(path, found, after)
        switch = self.target.switch
        return carry_out(self.plan, action, change, once_ours=bool(written), switch=switch)

    def _same_agent(self, path: str, one: File, other: File) -> bool:
        first, second = (
            [replace(a, lines={}) for a in read_file(self.target.host, path, file).agents]
            for file in (one, other)
        )
        return bool(first) and first == second

    def _fails(self, path: str, found: File, output: Output | None) -> bool:
        """Whether one of our own files, as it is on disk, breaks the policy."""
        seen = inspect(self.target, path, found)
        if breaches(self.target, path, found, seen):
            return True
        slug = self._slug(path)
        if seen.power is None or seen.power.unloadable:
            return slug == ORCHESTRATOR  # without it, the main conversation gets every tool
        if slug == ORCHESTRATOR and output and new_capabilities(output.power, seen.power):
            return True
        return seen.power.name != slug

    def _salvaged(self, path: str, found: File, team: Team) -> File | None:
        """With no source to render, the file itself is narrowed again, or failing that removed."""
        slug = self._slug(path)
        for agent in read_file(self.target.host, path, found).agents:
            body = without_sections(agent.body)
            bare = replace(agent, slug=slug, name=slug, body=body, native={}, servers=())
            if output := render_agent(bare, teammates_of(bare, team.agents), team, self.target)[0]:
                return output.file
        return None

    def _slug(self, path: str) -> str:
        return posixpath.basename(path).removesuffix(self.target.host.suffix)

    def _check_the_rest(self, rest: dict[str, File], held: frozenset[str], memo: Memo) -> None:
        """Covers the files that stay as they are: someone else's, and ours that must wait."""
        reported = {*self.plan.skipped, *self.plan.conflicts}
        theirs = {}
        for path, seen in inspect_all(self.target, rest, memo, "rest").items():
            if seen.power and not seen.power.unloadable:
                theirs[path] = seen.power.name
            if self.target.switch and path not in reported and path not in held:
                self.plan.findings += breaches(self.target, path, rest[path], seen)
        self.names |= theirs
        groups = namesakes(self.names.items()) if theirs else []
        self.plan.findings += map(duplicate_name, groups)
        # A file that we would add could displace theirs in the host, so it is not added.
        withheld = {path for group in groups for path in group if path not in self.disk}
        self.plan.changes = [each for each in self.plan.changes if each.path not in withheld]
        for path in withheld:
            del self.files[path[len(self.target.folder) + 1 :]]
