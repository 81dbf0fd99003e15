"""Review of staged work, for the orchestrator and the operator alike."""

from datetime import datetime
from typing import Literal

from msgspec.structs import asdict

from agentteamsd.model.brief import Brief
from agentteamsd.model.files import Change, File
from agentteamsd.model.value import Value
from agentteamsd.planning.diff import unified
from agentteamsd.runner import proposals, write_roots
from agentteamsd.runner.desk import Attempt, Books, Desk, transact
from agentteamsd.runner.files import Files, base_of
from agentteamsd.runner.records import Kind, Staged
from agentteamsd.runner.refusal import refusal
from agentteamsd.runner.store import Altered
from agentteamsd.runner.workspace import Workspace

_AGAIN = "Have the agent propose the change again."


class StagedEntry(Value, frozen=True):
    sid: str
    agent: str
    path: str
    kind: Kind
    bytes: int
    rationale: str
    expires: datetime


class StagedList(Value, frozen=True):
    staged: list[StagedEntry]


class StagedDiff(StagedEntry, frozen=True):
    stale: bool  # the file has changed since, so this can only be rejected
    diff: str


class Rejected(Value, frozen=True):
    sid: str
    agent: str
    path: str


class Progress(Value, frozen=True, omit_defaults=True):
    request_id: str
    status: Literal["staged", "applied", "rejected", "void"]
    reason: str | None = None


def waiting(workspace: Workspace) -> StagedList:
    """Oldest first."""
    books, approved = Books(workspace), workspace.approved()
    live = [
        (staged.created, sid, staged)
        for sid in books.staged.names()
        if (staged := books.staged.intact(sid)) and approved and not staged.lapse(approved[0])
    ]
    return StagedList([_entry(sid, staged) for _, sid, staged in sorted(live)])


def show(workspace: Workspace, sid: str) -> StagedDiff:
    files = Files.approved_in(workspace)
    staged = _live(Books(workspace), files.brief, sid)
    proposal = staged.proposal
    current = files.read(proposal.path)
    before, after = (None if c is None else File.of(c) for c in (current, proposal.encoded))
    return StagedDiff(
        **asdict(_entry(sid, staged)),
        stale=base_of(current) != proposal.base_sha256,
        diff=_line_end_note(current, proposal.encoded)
        + unified([Change(proposal.path, before, after)]),
    )


def _line_end_note(before: bytes | None, after: bytes | None) -> str:
    """The diff compares lines without their ends, but a reviewer should know."""
    if not before or not after or (b"\r\n" in before) == (b"\r\n" in after):
        return ""
    return "Line ends change to CRLF.\n" if b"\r\n" in after else "Line ends change to LF.\n"


async def apply(workspace: Workspace, sid: str) -> proposals.Receipt:
    def job(desk: Desk) -> proposals.Receipt:
        staged = _live(desk, desk.brief, sid)
        desk.attempt.agent, path = staged.agent, staged.proposal.path
        if desk.files.locate(path) != path:
            raise refusal("path", f"{path} now leads through a symlink.", _AGAIN, path)
        valid = proposals.validate(desk, staged.agent, staged.proposal)
        write_roots.refuse_if_in_use(desk, path)
        receipt = proposals.apply(desk, valid, "apply-staged", sid)
        desk.staged.remove(sid)
        return receipt

    receipt = await transact(workspace, Attempt("apply-staged", details={"sid": sid}), job)
    workspace.announce_staged(sid, receipt.agent, receipt.path, "applied")
    return receipt


async def reject(workspace: Workspace, sid: str, reason: str | None) -> Rejected:
    def job(desk: Desk) -> Rejected:
        staged = _live(desk, desk.brief, sid)
        path = staged.proposal.path
        desk.ledger.append("reject-staged", staged.agent, sid=sid, path=path, reason=reason)
        desk.staged.remove(sid)
        return Rejected(sid, staged.agent, path)

    rejected = await transact(workspace, Attempt("reject-staged", details={"sid": sid}), job)
    workspace.announce_staged(sid, rejected.agent, rejected.path, "rejected")
    return rejected


def progress(workspace: Workspace, agent: str, sid: str) -> Progress:
    """What became of one agent's own staged work."""
    books, brief = Books(workspace), Files.approved_in(workspace).brief
    staged = books.staged.intact(sid)
    if staged and staged.agent == agent:
        lapse = staged.lapse(brief)
        return Progress(sid, "void" if lapse else "staged", lapse)
    for row in reversed(books.ledger.about(sid)):
        if row["agent"] == agent:
            match row["action"]:
                case "apply-staged":
                    return Progress(sid, "applied")
                case "reject-staged":
                    return Progress(sid, "rejected", row["reason"])
                case "void-staged":
                    return Progress(sid, "void", row["reason"])
    raise refusal("staged", f"{agent} made no request {sid}.", "Pass the sid from your receipt.")


def _live(books: Books, brief: Brief, sid: str) -> Staged:
    try:
        staged = books.staged.get(sid)
    except Altered:
        raise refusal("staged", f"The record of {sid} was altered.", _AGAIN) from None
    if staged is None:
        message = f"Nothing is staged as {sid}: it is unknown, applied, rejected or void."
        raise refusal("staged", message, "List the staged work to see what waits.")
    if lapse := staged.lapse(brief):
        raise refusal("staged", f"{sid} is void: {lapse}.", _AGAIN, staged.proposal.path)
    return staged


def _entry(sid: str, staged: Staged) -> StagedEntry:
    proposal = staged.proposal
    size = len(proposal.encoded or b"")
    return StagedEntry(
        sid, staged.agent, proposal.path, proposal.kind, size, proposal.rationale, staged.expires
    )
