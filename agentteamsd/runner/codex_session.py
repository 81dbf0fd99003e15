"""A launched Codex session, and what is read from the disk on its behalf."""

import os
from collections.abc import Iterable, Mapping
from glob import iglob
from pathlib import Path

from agentteamsd.disk.entry import read_regular
from agentteamsd.disk.snapshot import Cache, Snapshot
from agentteamsd.frameworks import toml_text
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.frameworks.yaml_load import Malformed
from agentteamsd.model.agent import Agent, Framework
from agentteamsd.model.brief import Brief
from agentteamsd.model.document import text_of
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.model.value import Value
from agentteamsd.planning.memo import Memo
from agentteamsd.planning.source import read_team
from agentteamsd.policy.codex_account import Settings, layered, override_layer
from agentteamsd.policy.codex_arguments import Choices
from agentteamsd.policy.runner_paths import CREDENTIALS, is_pattern
from agentteamsd.policy.wiring import Machine

SYSTEM_CONFIG = "/etc/codex/config.toml"


class Session(Value, frozen=True):
    """What the launcher knows and the daemon does not. It travels in the shim's arguments."""

    program: str
    user_home: str
    codex_home: str
    choices: Choices

    def config_files(self) -> list[str]:
        """Lowest first. The project's is not among them: it may not choose the provider."""
        names = ["config.toml"] if self.choices.user_config else []
        names += [f"{self.choices.profile}.config.toml"] if self.choices.profile else []
        return [SYSTEM_CONFIG, *(f"{self.codex_home}/{name}" for name in names)]

    def settings(self) -> Settings:
        overrides = map(override_layer, self.choices.overrides)
        return layered([*map(read_config, self.config_files()), *overrides])


def read_config(path: str) -> Settings:
    if not os.path.exists(path):
        return {}
    text = text_of(path, read_regular(os.path.realpath(path), os.stat(path)))
    try:
        return toml_text.load(text).values if text.strip() else {}
    except Malformed as fault:
        finding = error("bad-toml", path, f"{path}: {fault.cause}", fault.fix, fault.line)
        raise Refusal(Reason.BAD_INPUT, finding) from None


def rendered_team(root: str) -> Mapping[str, Agent]:
    """From Codex's folder, which no agent can write."""
    folder = HOSTS[Framework.CODEX].folder
    return read_team(
        Snapshot(root, Cache()), Memo(), folder, Framework.CODEX, instructions=False
    ).agents


def unreadable_paths(machine: Machine, brief: Brief, session: Session) -> list[str]:
    """For every agent, the orchestrator included. A glob stands for what it matches now."""
    paths = [machine.home]
    exclusive = brief.privilege_profile == "exclusive"
    for given in (*CREDENTIALS, *brief.protected_read_paths) if exclusive else ():
        base = session.user_home if given.startswith("~/") else machine.root
        name = given.removeprefix("~/")
        literal = os.path.join(base, name)
        if is_pattern(name) and not os.path.lexists(literal):
            matches = iglob(name, root_dir=base, recursive=True, include_hidden=True)
            paths += (os.path.join(base, match) for match in matches)
        else:
            paths.append(literal)
    return outermost(map(os.path.realpath, paths))


def outermost(paths: Iterable[str]) -> list[str]:
    """Each becomes a mount, and one that covers a folder covers all below it."""
    given = set(paths)
    return sorted(path for path in given if given.isdisjoint(map(str, Path(path).parents)))
