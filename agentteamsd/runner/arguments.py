"""What each tool takes. The schemas that models see are made from these types."""

from typing import Annotated, Literal

from msgspec import Meta

from agentteamsd.model.requests import Request
from agentteamsd.runner.records import Kind, Sid

Path = Annotated[
    str, Meta(min_length=1, max_length=1024, description="From the project's root: src/app.py")
]
Paths = Annotated[tuple[Path, ...], Meta(max_length=100)]
Nonce = Annotated[str, Meta(description="The dispatch nonce given in the agent's task.")]
Base = Annotated[
    str,
    Meta(
        pattern="^([0-9a-f]{64}|absent)$",
        description='The hash of the file as it was read, or "absent" for a new file.',
    ),
]
Content = Annotated[str, Meta(description="The file's whole new text.")]
Why = Annotated[str, Meta(pattern=r"\S", max_length=4000, description="Why, in a sentence.")]
Gates = Annotated[tuple[str, ...], Meta(description="Gates to run besides those that match.")]
Argv = Annotated[
    tuple[Annotated[str, Meta(max_length=4096)], ...],
    Meta(min_length=1, max_length=256, description="The program, then each argument. No shell."),
]


class Nothing(Request, frozen=True):
    pass


class ReadFile(Request, frozen=True):
    path: Path


class DeleteFile(Request, frozen=True):
    dispatch: Nonce
    path: Path
    base_sha256: Base
    rationale: Why


class WriteFile(DeleteFile, frozen=True):
    content: Content
    gates: Gates = ()


class AnyCommand(Request, frozen=True):
    dispatch: Nonce
    argv: Argv
    purpose: Why
    cwd: Path | None = None
    expected_writes: Paths = ()


class RunCommand(AnyCommand, frozen=True):
    stdin_path: Path | None = None
    stdin_content: str | None = None


class RequestStatus(Request, frozen=True):
    request_id: Sid


class IssueDispatch(Request, frozen=True):
    agent: Annotated[str, Meta(max_length=200, description="The slug of the agent.")]
    paths: Paths = ()


class Delegate(IssueDispatch, frozen=True, kw_only=True):
    task: Annotated[str, Meta(pattern=r"\S", description="All that the agent needs to know.")]
    timeout_seconds: Annotated[int, Meta(ge=1, le=7200)] = 1800


class ApplyProposal(DeleteFile, frozen=True):
    kind: Kind = "change-proposal"
    content: Content | None = None
    gates: Gates = ()
    agent: str | None = None


class Stdin(Request, frozen=True):
    path: Path
    content: str


class RunRequest(AnyCommand, frozen=True):
    kind: Literal["command-request"] = "command-request"
    stdin_from_content: Stdin | None = None
    agent: str | None = None


class OneStaged(Request, frozen=True):
    sid: Sid


class RejectStaged(OneStaged, frozen=True):
    reason: str | None = None
