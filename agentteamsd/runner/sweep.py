"""Drops the nonces and staged work that no longer count."""

from contextlib import suppress

from agentteamsd.model.brief import Brief
from agentteamsd.model.finding import Refusal
from agentteamsd.runner.desk import Books
from agentteamsd.runner.workspace import Workspace


async def sweep(workspace: Workspace) -> None:
    """Every use checks for itself. This is what keeps a later grant from reviving anything."""

    def job(_: object) -> list[str]:
        approved = workspace.approved()
        return drop_lapsed(Books(workspace), approved[0] if approved else None)

    for sid in await workspace.write(job):
        workspace.announce_staged({"sid": sid, "status": "void"})


def drop_lapsed(books: Books, brief: Brief | None) -> list[str]:
    """For the writer only. Returns the sids that it dropped."""
    for name in books.dispatches.names():
        dispatch = books.dispatches.intact(name)
        if dispatch is None or dispatch.lapse(brief):
            books.dispatches.remove(name)
    dropped = []
    for sid in books.staged.names():
        staged = books.staged.intact(sid)
        if staged and (lapse := staged.lapse(brief)):
            with suppress(Refusal):  # a damaged ledger must not stand in the way of a revocation
                books.ledger.append("void-staged", staged.agent, sid=sid, reason=lapse)
            books.staged.remove(sid)
            dropped.append(sid)
    return dropped
