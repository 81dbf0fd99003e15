"""A bridge: stubs that point at the source team in place of copying it."""

from msgspec.structs import replace

from agentteamsd.model.agent import Ability, Agent
from agentteamsd.model.finding import warning
from agentteamsd.planning.source import Instructions, Team


def pointers_to(team: Team) -> Team:
    """The same agents, with the same tools, but with bodies that refer to their sources."""
    agents = {slug: _stub(agent, team.digests[agent.path]) for slug, agent in team.agents.items()}
    blind = [
        warning(
            "bridge-cannot-read",
            agent.path,
            "This agent has no read tool, so its stub cannot open the source.",
            "Give it one, or copy the team with `agentteams import`.",
            agent.lines.get("tools"),
        )
        for agent in agents.values()
        if agent.tools and not agent.tools.abilities & {Ability.READ, Ability.SHELL}
    ]
    entry = f"This project's agents are defined in `{team.folder}`. Edit them there.\n"
    if team.instructions:
        entry += f"Read `{team.instructions.path}` and follow it.\n"
    entry += "\n" + "".join(f"- `{slug}`: `{agent.path}`\n" for slug, agent in agents.items())
    instructions = Instructions(team.folder, entry)
    return replace(team, agents=agents, instructions=instructions, findings=team.findings + blind)


def _stub(agent: Agent, digest: str) -> Agent:
    body = (
        f"Your instructions are in `{agent.path}`. Read that file first, and follow it.\n\n"
        f"<!-- source_sha256: {digest} -->\n"
    )
    return replace(agent, body=body)
