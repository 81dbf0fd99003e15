"""Nonces: the orchestrator's word that an agent is at work for it."""

import os
from datetime import datetime, timedelta

from msgspec.structs import replace

from agentteamsd.model.brief import RunnerTool
from agentteamsd.model.value import Value
from agentteamsd.runner.desk import Attempt, Desk, transact
from agentteamsd.runner.ledger import now
from agentteamsd.runner.records import Dispatch, is_granted, standing_of
from agentteamsd.runner.refusal import refusal
from agentteamsd.runner.sweep import sweep
from agentteamsd.runner.workspace import Workspace

ATTEMPTS = 100
BUDGET = (timedelta(hours=24), 25)
DIRECT_BUDGET = (timedelta(hours=4), 10)


class Credentials(Value, frozen=True):
    nonce: str
    agent: str | None  # who the request says it is from
    relayed: bool  # by the orchestrator, rather than sent with a granted tool


class Issued(Value, frozen=True, omit_defaults=True):
    dispatch: str
    agent: str
    expires: datetime
    max_uses: int
    base_sha256: dict[str, str] = {}


async def issue(workspace: Workspace, agent: str, paths: tuple[str, ...]) -> Issued:
    """`paths` are hashed for an agent that has no tool to do so."""
    agent = agent.lower()

    def job(desk: Desk) -> Issued:
        sweep(workspace)
        standing = standing_of(agent, desk.brief)
        if standing is None:
            known = ", ".join(sorted({*desk.brief.mcp_grants, *desk.brief.agent_policies}))
            raise refusal(
                "agent",
                f"{agent!r} has neither a grant nor an entry in the approved agent_policies.",
                f"Delegate to it without a nonce, or name one of: {known or 'none'}.",
            )
        hashes = {path: desk.files.read_hashed(path).base_sha256 for path in paths}
        lifetime, uses = DIRECT_BUDGET if standing == "direct" else BUDGET
        nonce = os.urandom(16).hex()
        record = Dispatch(agent, standing, now() + lifetime, uses, ATTEMPTS)
        desk.ledger.append("issue-dispatch", agent, expires=record.expires, max_uses=uses)
        desk.dispatches.put(_name(desk, nonce), record)
        return Issued(nonce, agent, record.expires, uses, hashes)

    return await transact(workspace, Attempt("issue-dispatch", agent), job)


def authorize(desk: Desk, credentials: Credentials, tool: RunnerTool) -> Dispatch:
    name = _name(desk, credentials.nonce)
    dispatch = desk.dispatches.intact(name)
    fix = "Use the nonce in your own task, or have the orchestrator call issue_dispatch again."
    # One message for both, so that a refusal never confirms that a nonce is good for someone.
    if dispatch is None or (credentials.agent or dispatch.agent).lower() != dispatch.agent:
        message = "The dispatch nonce is unknown, void or was issued to another agent."
        raise refusal("nonce", message, fix)
    agent = desk.attempt.agent = dispatch.agent
    if lapse := dispatch.lapse(desk.brief):
        raise refusal("nonce", f"The dispatch nonce is no longer valid: {lapse}.", fix)
    desk.attempt.dispatch = name
    if credentials.relayed and dispatch.standing != "proposals":
        fix = f"Have {agent} use its own agentteams_runner tools."
        raise refusal("grant", f"{agent} holds a grant, so its requests are not relayed.", fix)
    if not credentials.relayed and not is_granted(agent, tool, desk.brief):
        raise refusal("grant", f"{agent} is not granted {tool}.", "Tell the orchestrator.")
    return dispatch


def spend(desk: Desk, dispatch: Dispatch) -> None:
    assert desk.attempt.dispatch
    uses, attempts = dispatch.uses_left - 1, dispatch.attempts_left - 1
    spent = replace(dispatch, uses_left=uses, attempts_left=attempts)
    desk.dispatches.put(desk.attempt.dispatch, spent)


def _name(desk: Desk, nonce: str) -> str:
    return desk.store.mac("nonce", nonce.encode())
