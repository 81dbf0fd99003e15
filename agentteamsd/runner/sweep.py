"""Drops the nonces and staged work that no longer count."""

from contextlib import suppress

from agentteamsd.model.finding import Refusal
from agentteamsd.runner.desk import Books
from agentteamsd.runner.workspace import Workspace


def sweep(workspace: Workspace) -> None:
    """For the writer only. Every use checks for itself, so this only tidies and stops revival."""
    books, approved = Books(workspace), workspace.approved()
    brief = approved[0] if approved else None
    for name in books.dispatches.names():
        dispatch = books.dispatches.intact(name)
        if dispatch is None or dispatch.lapse(brief):
            books.dispatches.remove(name)
    for sid in books.staged.names():
        staged = books.staged.intact(sid)
        if staged and (lapse := staged.lapse(brief)):
            with suppress(Refusal):  # a damaged ledger must not stand in the way of a revocation
                books.ledger.append("void-staged", staged.agent, sid=sid, reason=lapse)
            books.staged.remove(sid)
            workspace.announce_staged(sid, staged.agent, staged.proposal.path, "void")
