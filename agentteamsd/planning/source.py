"""Reads a source folder into a team."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from agentteamsd.frameworks.detect import detect
from agentteamsd.frameworks.host import Host, Reading
from agentteamsd.frameworks.references import linker, references_of
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model import limits
from agentteamsd.model.agent import ORCHESTRATOR, Agent, Framework
from agentteamsd.model.document import merged_text_of
from agentteamsd.model.files import File, Tree, digest_of
from agentteamsd.model.finding import Finding, Reason, Refusal, error, errors_in, notice
from agentteamsd.model.paths import join, leaves_project
from agentteamsd.model.value import Value
from agentteamsd.planning.fences import INSTRUCTIONS
from agentteamsd.planning.memo import Memo

_SIDE_FOLDERS = ("references/", "skills/", ".agentteams-backups/")
_SIDE_FILES = (
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    "copilot-instructions.md",
    "SETUP-REQUIRED.md",
)
_EDITOR_DROPPINGS = (".#", "._")


class Instructions(Value, frozen=True):
    path: str
    text: str | None  # None: the file is broken, so the last good copy stays


class Revision(Value, frozen=True, cache_hash=True, gc=False):
    """All that an agent's rendering can take from the team."""

    slug: str
    path: str
    digest: str
    teammates: tuple[str, ...]
    references: tuple[str, ...]  # a teammate's new display name changes these


class Team(Value, frozen=True):
    folder: str
    framework: Framework
    agents: Mapping[str, Agent]  # by slug, sorted
    digests: Mapping[str, str]  # of each source file
    broken: frozenset[str]  # files and folders that cannot be read now, and so are not deletions
    findings: list[Finding]
    instructions: Instructions | None = None
    revisions: tuple[Revision, ...] = ()

    @property
    def origin(self) -> str:
        """What a build-log calls this source. It never names a place outside the project."""
        outside = leaves_project(self.folder)
        return f"outside:{digest_of(self.folder.encode())[:16]}" if outside else self.folder

    def recorded(self, path: str) -> str:
        return posixpath.relpath(path, self.folder) if path.startswith("..") else path


def is_source(host: Host, relative: str) -> bool:
    return not _is_aside(relative) and host.loads(relative)


def _is_aside(relative: str) -> bool:
    name = relative.rpartition("/")[2]
    return (
        relative.startswith(_SIDE_FOLDERS)
        or name in _SIDE_FILES
        or name.startswith(_EDITOR_DROPPINGS)
    )


def read_file(host: Host, path: str, file: File) -> Reading:
    try:
        limit = limits.FILE_BYTES if host.bundle else limits.AGENT_FILE_BYTES
        return host.read(path, merged_text_of(path, file, limit))
    except Refusal as refusal:
        return Reading((), refusal.findings)


def read_team(
    tree: Tree, memo: Memo, folder: str, framework: Framework | None, *, instructions: bool = True
) -> Team:
    files = tree.folder(folder)
    if not files:
        absent = "is a file, not a folder" if tree.file(folder) else "folder does not exist"
        message = f"The source {absent if files is None else 'folder is empty'}."
        fix = "Name the folder that holds the agents. What was rendered before stays."
        raise Refusal(Reason.BAD_INPUT, error("no-source", folder, message, fix))
    host = HOSTS[framework or _detected(folder, files)]

    def read(key: tuple[str, str]) -> Reading:
        path = key[0]
        relative, file = path[len(folder) + 1 :], files[path]
        if is_source(host, relative) or (file.hides_files and not _is_aside(f"{relative}/")):
            return read_file(host, path, file)
        if not _is_aside(relative) and is_source(host, posixpath.basename(relative)):
            if base_of(folder, host) is None:  # a collection, sorted into folders
                return read_file(host, path, file)
            message = f"{host.title} does not load a file in a subfolder, so it is skipped."
            return Reading((), (notice("not-loaded", path, message, "Move it up."),))
        if not _is_aside(relative) and is_source(host, relative.lower()):
            message = f"{host.title} does not load a file with this suffix, so it is skipped."
            return Reading((), (notice("not-loaded", path, message, "Write it in lower case."),))
        return Reading(())

    digests = {path: file.digest for path, file in files.items()}
    readings = memo.map(("source", folder, host.framework), digests.items(), read)
    team = assemble(folder, host.framework, dict(zip(files, readings, strict=True)), digests)
    if not instructions:
        return replace(team, instructions=None)
    return team if team.instructions else _with_instructions(team, tree, host)


def assemble(
    folder: str, framework: Framework, readings: Mapping[str, Reading], digests: Mapping[str, str]
) -> Team:
    by_slug: defaultdict[str, list[Agent]] = defaultdict(list)
    findings: list[Finding] = []
    broken, instructions = set(), None
    for path, reading in readings.items():
        for agent in reading.agents:
            by_slug[agent.slug].append(agent)
        if reading.findings:
            findings += reading.findings
            if errors_in(reading.findings):
                broken.add(path)
        if reading.instructions:
            instructions = Instructions(path, reading.instructions)
    for namesakes in by_slug.values():
        if len(namesakes) > 1:
            others = namesakes[1:] + namesakes[:1]
            findings += map(duplicate_agent, namesakes, others)
            broken.update(agent.path for agent in namesakes)
    agents = {slug: found[0] for slug, found in sorted(by_slug.items()) if len(found) == 1}
    link = linker(agents)
    agents = {slug: link(agent) for slug, agent in agents.items()}
    if len(agents) > limits.TEAM_AGENTS:
        message = f"This team has more than {limits.TEAM_AGENTS:,} agents."
        raise Refusal(Reason.LIMIT, error("too-large", folder, message, "Split it."))
    if not agents:
        message = f"There is no readable {HOSTS[framework].title} agent here."
        fix = "Check the folder and its framework. What was rendered before stays."
        raise Refusal(Reason.BAD_INPUT, *findings, error("no-source", folder, message, fix))
    revisions = tuple(
        Revision(slug, it.path, digests[it.path], teammates_of(it, agents), references_of(it))
        for slug, it in agents.items()
    )
    unread = frozenset(broken)
    return Team(folder, framework, agents, digests, unread, findings, instructions, revisions)


def teammates_of(agent: Agent, agents: Mapping[str, object]) -> tuple[str, ...]:
    """Only those that its text can depend on, so that a new agent re-renders few others."""
    if agent.slug == ORCHESTRATOR:
        return tuple(slug for slug in agents if slug != ORCHESTRATOR)
    if not (agent.handoffs or agent.delegates):
        return ()
    return tuple(sorted({slug for slug in references_of(agent) if slug in agents}))


def duplicate_agent(agent: Agent, other: Agent) -> Finding:
    message = f'{agent.path} and {other.path} are both the agent "{agent.slug}".'
    line = agent.lines.get("name")
    finding = error("duplicate-agent", agent.path, message, "Rename one of them.", line)
    return replace(finding, subject=agent.slug)


def _detected(folder: str, files: Mapping[str, File]) -> Framework:
    if framework := detect(folder, files):
        return framework
    message = "The format of these agents cannot be told from their files."
    fix = 'Name it with "framework" in the brief\'s "sync", or with --interop-source-framework.'
    raise Refusal(Reason.BAD_INPUT, error("unknown-framework", folder, message, fix))


def base_of(folder: str, host: Host) -> str | None:
    """The folder in which the host would be started to find this team."""
    usual = f"/{folder}".endswith(f"/{host.folder}")
    return join(folder.removesuffix(host.folder) or ".") if usual else None


def _with_instructions(team: Team, tree: Tree, host: Host) -> Team:
    if host.instructions_file is None:
        return team
    name = posixpath.basename(host.instructions_file)
    places = [join(team.folder, name), join(team.folder, "..", name)]
    if base := base_of(team.folder, host):
        places.insert(0, join(base, host.instructions_file))
    elif not leaves_project(team.folder):
        places.append(host.instructions_file)
    for path in places:
        if file := tree.file(path):
            try:
                text = INSTRUCTIONS.outside(path, merged_text_of(path, file))
            except Refusal as refusal:
                findings = [*team.findings, *refusal.findings]
                return replace(team, instructions=Instructions(path, None), findings=findings)
            if text.strip():
                return replace(team, instructions=Instructions(path, text))
    return team
