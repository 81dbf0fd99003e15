"""Drops the nonces and staged work that no longer count."""

from agentteamsd.model.brief import Brief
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
    for name in books.dispatches.names():
        dispatch = books.dispatches.intact(name)
        if dispatch is None or dispatch.lapse(brief):
            books.dispatches.remove(name)
    dropped = []
    for sid in books.staged.names():
        staged = books.staged.intact(sid)
        if lapse := staged.lapse(brief) if staged else "its record was altered":
            agent = staged.agent if staged else None
            books.ledger.append("void-staged", agent, sid=sid, reason=lapse)
            books.staged.remove(sid)
            dropped.append(sid)
    return dropped
