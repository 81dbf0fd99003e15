"""`delegate`: the command that runs one agent as a read-only Codex process.

The daemon only describes that command. The orchestrator's shim runs it, so the child has the user's
login and ends with the session, and nothing on the channel makes the daemon start a process.
"""

import asyncio
from collections.abc import Mapping

from msgspec.structs import replace

from agentteamsd.model.agent import Agent, Framework
from agentteamsd.model.brief import Brief
from agentteamsd.model.value import Value
from agentteamsd.policy import codex_commands
from agentteamsd.policy.codex_account import account_in, table_at
from agentteamsd.policy.grants import server_for
from agentteamsd.policy.wiring import Machine
from agentteamsd.runner import arguments, dispatch
from agentteamsd.runner.codex_session import (
    SYSTEM_CONFIG,
    Session,
    read_config,
    rendered_team,
    unreadable_paths,
)
from agentteamsd.runner.files import Files
from agentteamsd.runner.records import standing_of
from agentteamsd.runner.refusal import refusal
from agentteamsd.runner.workspace import Workspace


class Turn(Value, frozen=True):
    """What Codex says of the orchestrator with each call. The user can change both at any time."""

    model: str | None = None
    reasoning_effort: str | None = None


class Errand(Value, frozen=True):
    argv: list[str]
    env: dict[str, str]  # added to the shim's own
    stdin: str = ""
    timeout: int | None = None


async def prepare(
    workspace: Workspace, session: Session, turn: Turn | None, given: arguments.Delegate
) -> Errand:
    files = Files.approved_in(workspace)
    if not files.brief.covers(Framework.CODEX):
        fix = "The user starts Codex again."
        raise refusal("off", "The approved write policy no longer covers Codex.", fix)
    agent = _chosen(await asyncio.to_thread(rendered_team, files.root), given.agent)
    machine = Machine(files.root, files.home)
    errand = await asyncio.to_thread(command_for, agent, machine, files.brief, session, turn)

    notes = []
    if standing_of(agent.name.lower(), files.brief):
        issued = await dispatch.issue(workspace, agent.name.lower(), given.paths)
        notes.append(f"dispatch: {issued.dispatch}\n")
        notes += (f"base_sha256 of {path}: {base}\n" for path, base in issued.base_sha256.items())
    stdin = "\n".join(["".join(notes), given.task]) if notes else given.task
    return replace(errand, stdin=stdin, timeout=given.timeout_seconds)


def command_for(
    agent: Agent | None, machine: Machine, brief: Brief, session: Session, turn: Turn | None
) -> Errand:
    account = account_in(session.settings())
    current = {"model": turn.model, "model_reasoning_effort": turn.reasoning_effort} if turn else {}
    shared = account.settings | {key: value for key, value in current.items() if value}
    # The machine's settings are read even by a Codex that ignores the user's.
    others = table_at(read_config(SYSTEM_CONFIG), "mcp_servers")
    servers = {name: {"enabled": False} for name in others}
    if agent and (granted := server_for(agent.name, brief)):
        servers |= codex_commands.server_table(granted, machine)
    access: codex_commands.Access = dict.fromkeys(unreadable_paths(machine, brief, session), "deny")
    words = codex_commands.delegate_arguments(agent, machine.root, access, servers, shared)
    return Errand([session.program, *words, *session.choices.provider_flags, "-"], account.secrets)


def _chosen(team: Mapping[str, Agent], name: str) -> Agent:
    delegates = codex_commands.delegates_in(team)
    if agent := delegates.get(name.lower()):
        return agent
    fix = f"Name one of: {', '.join(delegates)}." if delegates else "Do the work yourself."
    raise refusal("agent", f"{name!r} is not an agent that you may delegate to.", fix)
