"""Gives every agent exactly one write-policy section, of the right kind."""

import re

from msgspec.structs import replace

from agentteamsd.model.agent import ORCHESTRATOR, Agent, Framework
from agentteamsd.model.brief import Brief
from agentteamsd.model.document import lines_outside_code
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.policy import section_text
from agentteamsd.policy.grants import RUNNER

_PREFIX = "## Write Policy: "
_NOTES = re.compile(r"^## Project-Specific Notes", re.MULTILINE)
_SECTION = re.compile(
    r"^## Write Policy: .*\n?(?:(?!#{1,2} |<!-- AGENTTEAMS:).*\n?)*", re.MULTILINE
)


def with_section(agent: Agent, brief: Brief, target: Framework) -> Agent:
    expected = _expected(agent, brief, target)
    lines = lines_outside_code(agent.body) if _PREFIX in agent.body else []
    headings = [number for number, line in lines if line.startswith(_PREFIX)]
    if not headings:
        return _added(agent, expected)
    found = _kind(agent.body.split("\n", headings[0] - 1)[-1])
    if len(headings) > 1:
        message = f"This agent has {len(headings)} write-policy sections."
    elif found != _kind(expected):
        message = (
            f"This write-policy section is {found}, but the brief calls for {_kind(expected)}."
        )
    else:
        return agent
    fix = "Delete the section from the source; the right one is added when it is rendered."
    line = agent.lines.get("", 1) + headings[-1] - 1
    raise Refusal(Reason.POLICY, error("policy-section", agent.path, message, fix, line))


def without_sections(body: str) -> str:
    return _SECTION.sub("", body)


def _expected(agent: Agent, brief: Brief, target: Framework) -> str:
    if agent.is_named(ORCHESTRATOR):
        return section_text.orchestrator(
            runner=brief.needs_runner,
            grants=bool(brief.mcp_grants),
            delegate_tool=target is Framework.CODEX,
        )
    granted = agent.name.lower() in brief.mcp_grants
    return section_text.GRANTED if granted else section_text.PROPOSALS


def _kind(text: str) -> str:
    """Classifies the section that `text` starts with, in our wording or in agentteams'."""
    match = _SECTION.match(text)
    section = match[0] if match else ""
    if section.startswith(section_text.ORCHESTRATOR_HEADING):
        staging = re.search("list[-_]staged", section)
        return f"the one for an orchestrator {'with' if staging else 'without'} grants"
    if section.startswith(section_text.RESTRICTED_HEADING):
        return f"the one for an agent {'with' if RUNNER in section else 'without'} a grant"
    return "of an unknown kind"


def _added(agent: Agent, section: str) -> Agent:
    if "<!-- AGENTTEAMS:BEGIN " in agent.body:
        section = (
            f"<!-- AGENTTEAMS:BEGIN write_policy v=1 -->\n{section}"
            "<!-- AGENTTEAMS:END write_policy -->\n"
        )
    # agentteams leaves everything below that heading to the user, and so looks for ours above it.
    if agent.is_named(ORCHESTRATOR) and (notes := _NOTES.search(agent.body)):
        above, below = agent.body[: notes.start()], agent.body[notes.start() :]
        return replace(agent, body=f"{above}{section}\n{below}")
    return replace(agent, closing=section)
