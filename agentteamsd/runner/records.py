"""What the runner remembers between requests, and when each memory stops counting."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from agentteamsd.model.brief import Brief, RunnerTool
from agentteamsd.model.value import Value
from agentteamsd.runner.ledger import now

Sid = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}$", description="From a staging receipt.")]
Kind = Literal["change-proposal", "delete-proposal"]
# How an agent's work reaches the runner: through the orchestrator, or by a grant of either kind.
Standing = Literal["proposals", "staged", "direct"]


def standing_of(agent: str, brief: Brief | None) -> Standing | None:
    if brief and agent in brief.mcp_grants:
        return brief.mcp_grants[agent].approval
    return "proposals" if brief and agent in brief.agent_policies else None


def is_granted(agent: str, tool: RunnerTool, brief: Brief | None) -> bool:
    grant = brief.mcp_grants.get(agent) if brief else None
    return grant is not None and tool in grant.tools


class Dispatch(Value, frozen=True):
    """A nonce's record. The nonce itself is not kept."""

    agent: str
    standing: Standing
    expires: datetime
    uses_left: int
    attempts_left: int
    version: Literal[1] = 1

    def lapse(self, brief: Brief | None) -> str | None:
        """Why it no longer counts."""
        if standing_of(self.agent, brief) != self.standing:
            return f"the grant or policy of {self.agent} was revoked or changed"
        if self.expires <= now():
            return "it has expired"
        if self.uses_left <= 0:
            return "it is used up"
        return "too many of its requests were refused" if self.attempts_left <= 0 else None


class Proposal(Value, frozen=True):
    """A file's whole new content or, with none, its deletion."""

    path: str
    base_sha256: str
    content: str | None
    rationale: str
    gates: tuple[str, ...] = ()

    @property
    def kind(self) -> Kind:
        return "delete-proposal" if self.content is None else "change-proposal"

    @property
    def tool(self) -> RunnerTool:
        return RunnerTool.DELETE_FILE if self.content is None else RunnerTool.WRITE_FILE

    @property
    def encoded(self) -> bytes | None:
        return None if self.content is None else self.content.encode()


class Staged(Value, frozen=True):
    """A proposal that passed every check and waits for a yes."""

    agent: str
    granted: bool
    proposal: Proposal
    created: datetime
    expires: datetime
    version: Literal[1] = 1

    def lapse(self, brief: Brief | None) -> str | None:
        """Why it no longer counts."""
        lost_its_tool = self.granted and not is_granted(self.agent, self.proposal.tool, brief)
        if lost_its_tool or standing_of(self.agent, brief) is None:
            return f"the grant or policy of {self.agent} was revoked"
        return "it has expired" if self.expires <= now() else None
