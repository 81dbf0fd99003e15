"""Reads the agent files that are in a host's folder now, as that host would."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from agentteamsd.model.document import text_of
from agentteamsd.model.files import File
from agentteamsd.model.finding import Finding, Refusal, error
from agentteamsd.model.power import Power
from agentteamsd.model.value import Value
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.plan import Target
from agentteamsd.policy.rules import CODE, is_writer, violations
from agentteamsd.policy.section_text import ORCHESTRATOR_HEADING


class Inspection(Value, frozen=True):
    power: Power | None  # None: no agent, or unreadable
    unreadable: tuple[Finding, ...] = ()
    has_section: bool = False


def inspect(target: Target, path: str, file: File) -> Inspection:
    if not (file.hides_files or target.host.loads(path[len(target.folder) + 1 :])):
        return Inspection(None)
    try:
        text = text_of(path, file)
    except Refusal as refusal:
        return Inspection(None, refusal.findings)
    return Inspection(target.host.power(path, text), (), ORCHESTRATOR_HEADING in text)


def inspect_all(
    target: Target, files: Mapping[str, File], memo: Memo, purpose: str
) -> dict[str, Inspection]:
    keys = ((path, file.digest) for path, file in files.items())
    group = (purpose, target.folder, target.framework)
    found = memo.map(group, keys, lambda key: inspect(target, key[0], files[key[0]]))
    return dict(zip(files, found, strict=True))


def breaches(target: Target, path: str, file: File, seen: Inspection) -> list[Finding]:
    """Why this file cannot stay in a team that is under the switch."""
    if seen.unreadable:
        return [
            error(CODE, path, f"{each.message} It cannot be audited.", each.fix, each.line)
            for each in seen.unreadable
        ]
    if seen.power is None:
        return []
    findings = violations(path, seen.power, target.host, target.brief)
    if file.link:
        message = "This agent is a symlink, so its content can change outside the team's folder."
        findings.append(error(CODE, path, message, "Replace the link with a file."))
    if is_writer(seen.power.name, target.framework) and not seen.has_section:
        message = "This orchestrator has no write-policy section."
        findings.append(error(CODE, path, message, "Render it with `agentteams sync`."))
    return findings


def namesakes(names: Iterable[tuple[str, str]]) -> list[list[str]]:
    """Groups of paths, from (path, name) pairs, among which a host would silently pick one."""
    paths = defaultdict(list)
    for path, name in names:
        paths[name.lower()].append(path)
    return [group for group in paths.values() if len(group) > 1]


def duplicate_name(group: list[str]) -> Finding:
    message = f"{' and '.join(group)} have the same name, so the host silently picks one."
    return error("duplicate-name", group[-1], message, "Rename or remove one of them.")
