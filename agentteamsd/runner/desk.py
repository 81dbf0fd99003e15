"""How a request takes its turn as the project's only writer."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from agentteamsd.model.finding import Refusal
from agentteamsd.runner import gates
from agentteamsd.runner.files import Files
from agentteamsd.runner.ledger import Ledger
from agentteamsd.runner.records import Dispatch, Staged
from agentteamsd.runner.store import Records, Store
from agentteamsd.runner.workspace import Commit, Workspace

T = TypeVar("T")


class Books:
    """The runner's state as it is on disk now. Another process may have written it last."""

    def __init__(self, workspace: Workspace) -> None:
        self.store = Store(workspace.state)
        self.ledger = Ledger(self.store)
        self.dispatches = Records(self.store, "dispatches", Dispatch)
        self.staged = Records(self.store, "staged", Staged)


@dataclass
class Attempt:
    """What is known of a request so far, for the ledger if it is refused."""

    action: str
    agent: str | None = None
    details: dict[str, object] = field(default_factory=dict)
    dispatch: str | None = None  # the name of its nonce's record
    passed: set[gates.Trial] = field(default_factory=set)


class _Untried(Exception):
    def __init__(self, files: Files, trials: list[gates.Trial]) -> None:
        self.files = files
        self.trials = trials


class Desk(Books):
    """What a request has at hand during one turn."""

    def __init__(self, workspace: Workspace, commit: Commit, attempt: Attempt) -> None:
        super().__init__(workspace)
        self.files = Files.approved_in(workspace)
        self.brief = self.files.brief
        self.commit = commit
        self.attempt = attempt
        self.ledger.begin()

    def require(self, trials: Iterable[gates.Trial]) -> None:
        """End this turn unless these gates have passed. Change nothing before calling it."""
        if untried := [trial for trial in trials if trial not in self.attempt.passed]:
            raise _Untried(self.files, untried)


async def transact(workspace: Workspace, attempt: Attempt, job: Callable[[Desk], T]) -> T:
    """Run `job` as the writer, and record a refusal.

    Gates run between turns, so a slow one holds nobody up. The job then starts over, which
    repeats every check against the disk and the policy of that moment.
    """

    def turn(commit: Commit) -> T | _Untried:
        try:
            return job(Desk(workspace, commit, attempt))
        except _Untried as untried:
            return untried

    try:
        while isinstance(outcome := await workspace.write(turn), _Untried):
            for trial in outcome.trials:
                await gates.hold(outcome.files, trial)
                attempt.passed.add(trial)
    except Refusal as refused:
        reason = str(refused)
        if workspace.approved():
            with suppress(Refusal):  # the first cause is the one to report
                await workspace.write(lambda _: _record_refusal(Books(workspace), attempt, reason))
        raise
    return outcome


def _record_refusal(books: Books, attempt: Attempt, reason: str) -> None:
    if attempt.dispatch and (dispatch := books.dispatches.intact(attempt.dispatch)):
        counted = replace(dispatch, attempts_left=dispatch.attempts_left - 1)
        books.dispatches.put(attempt.dispatch, counted)
    action = f"{attempt.action}-refused"
    books.ledger.append(action, attempt.agent, **attempt.details, reason=reason)
