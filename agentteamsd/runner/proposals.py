"""The one validator for every write, and the two things that follow it: to stage or to apply."""

import os
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from agentteamsd.model.brief import AgentPolicy
from agentteamsd.model.files import Change, File
from agentteamsd.model.limits import KIB
from agentteamsd.model.value import Value
from agentteamsd.policy.runner_paths import in_scope
from agentteamsd.runner import gates, write_roots
from agentteamsd.runner.desk import Attempt, Desk, transact
from agentteamsd.runner.dispatch import Credentials, authorize, spend
from agentteamsd.runner.files import ABSENT, CONTENT_BYTES, base_of
from agentteamsd.runner.ledger import now
from agentteamsd.runner.records import Kind, Proposal, Staged
from agentteamsd.runner.refusal import refusal
from agentteamsd.runner.workspace import Workspace

STAGED_FOR = timedelta(hours=24)


class Receipt(Value, frozen=True, kw_only=True, omit_defaults=True):
    sid: str | None = None
    agent: str
    path: str
    kind: Kind
    base_sha256: str
    new_sha256: str
    bytes: int
    gates: tuple[str, ...]
    staged: bool
    written: bool
    expires: datetime | None = None


class Valid(Value, frozen=True):
    """A proposal that passed, with its path resolved and all of its gates named."""

    agent: str
    proposal: Proposal
    change: Change

    def receipt(self, sid: str | None, expires: datetime | None = None) -> Receipt:
        content = self.proposal.encoded
        return Receipt(
            sid=sid,
            agent=self.agent,
            path=self.proposal.path,
            kind=self.proposal.kind,
            base_sha256=self.proposal.base_sha256,
            new_sha256=base_of(content),
            bytes=len(content or b""),
            gates=self.proposal.gates,
            staged=expires is not None,
            written=expires is None,
            expires=expires,
        )


async def submit(workspace: Workspace, credentials: Credentials, proposal: Proposal) -> Receipt:
    def job(desk: Desk) -> Receipt:
        dispatch = authorize(desk, credentials, proposal.tool)
        valid = validate(desk, dispatch.agent, proposal)
        if dispatch.standing == "staged" or proposal.content is None:
            spend(desk, dispatch)
            return _stage(desk, valid, granted=not credentials.relayed)
        write_roots.refuse_if_in_use(desk, valid.proposal.path)
        spend(desk, dispatch)
        return apply(desk, valid, "apply-proposal" if credentials.relayed else "apply-direct")

    action = "apply-proposal" if credentials.relayed else "stage-proposal"
    attempt = Attempt(action, credentials.agent, {"path": proposal.path})
    receipt = await transact(workspace, attempt, job)
    if receipt.sid:
        workspace.announce_staged(receipt.sid, receipt.agent, receipt.path, "staged")
    return receipt


def validate(desk: Desk, agent: str, proposal: Proposal) -> Valid:
    path = writable(desk, agent, proposal.path)
    content = within_limit(path, proposal.encoded)
    current = desk.files.read(path)
    if content is None and current is None:
        raise refusal("base", f"{path} does not exist.", "There is nothing to delete.", path)
    if content is None and os.path.islink(f"{desk.files.root}/{proposal.path}"):
        message = f"{proposal.path} is a symlink, and deleting through it would remove {path}."
        raise refusal("path", message, "Leave the link to the orchestrator.", proposal.path)
    if base_of(current) != proposal.base_sha256:
        state = "does not exist" if current is None else "exists"
        if current is not None and proposal.base_sha256 != ABSENT:
            state = "has changed since it was read"
        raise refusal(
            "base",
            f"The base_sha256 is stale: {path} {state}.",
            "Read the file again, and redo the change on what it holds now.",
            path,
        )
    trials = [] if content is None else gates.trials(desk.brief, proposal.gates, path, content)
    desk.require(trials)
    before, after = (None if text is None else File.of(text) for text in (current, content))
    return Valid(
        agent,
        replace(proposal, path=path, gates=tuple(trial.name for trial in trials)),
        Change(path, before, after, displaces=before is not None),
    )


def writable(desk: Desk, agent: str, given: str) -> str:
    """Where `given` leads, if the agent may write both it and that."""
    real = desk.files.locate(given)
    scopes = desk.brief.agent_policies.get(agent, AgentPolicy()).write_scopes
    for path, name in {real: f"{given} (a symlink to {real})", given: given}.items():
        refuse_if_protected(desk, path, name)
        if not any(in_scope(path, scope) for scope in scopes):
            raise refusal(
                "scope",
                f"{name} is outside the write_scopes of {agent}: {', '.join(scopes) or 'none'}.",
                "Stay within them, or tell the orchestrator what else must change.",
                given,
            )
    return real


def refuse_if_protected(desk: Desk, path: str, name: str) -> None:
    if reason := desk.files.protection(path):
        fix = "No agent writes a protected path. Say in your answer what should change there."
        raise refusal("protected", f"{name} {reason}.", fix, path)


def within_limit(path: str, content: bytes | None) -> bytes | None:
    if content and len(content) > CONTENT_BYTES:
        message = f"The content for {path} is larger than {CONTENT_BYTES // KIB} KiB."
        raise refusal("size", message, "Split the file, or leave it to the orchestrator.", path)
    return content


def apply(desk: Desk, valid: Valid, action: str, sid: str | None = None) -> Receipt:
    receipt = valid.receipt(sid)
    _record(desk, action, receipt, valid.proposal.rationale)
    desk.commit([valid.change])
    return receipt


def _stage(desk: Desk, valid: Valid, *, granted: bool) -> Receipt:
    sid, expires = os.urandom(16).hex(), now() + STAGED_FOR
    receipt = valid.receipt(sid, expires)
    _record(desk, "stage-proposal", receipt, valid.proposal.rationale)
    desk.staged.put(sid, Staged(valid.agent, granted, valid.proposal, datetime.now(UTC), expires))
    return receipt


def _record(desk: Desk, action: str, receipt: Receipt, rationale: str) -> None:
    desk.ledger.append(
        action,
        receipt.agent,
        sid=receipt.sid,
        path=receipt.path,
        base=receipt.base_sha256,
        new=receipt.new_sha256,
        bytes=receipt.bytes,
        gates=receipt.gates,
        rationale=rationale,
    )
