"""How agents name each other. Copilot's handoffs and `agents` go by display name, not by file."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache

from msgspec.structs import replace

from agentteamsd.frameworks.names import slug_of
from agentteamsd.model.agent import Agent


def references_of(agent: Agent) -> tuple[str, ...]:
    if not agent.handoffs:
        return agent.delegates or ()
    return (*(handoff.agent for handoff in agent.handoffs), *(agent.delegates or ()))


def linker(team: Mapping[str, Agent]) -> Callable[[Agent], Agent]:
    """Turns each display name that one agent of the team holds into that agent's slug."""

    @cache
    def by_title() -> dict[str, str]:
        holders = defaultdict(list)
        for slug, agent in team.items():
            if agent.title:
                holders[slug_of(agent.title)].append(slug)
        return {title: slugs[0] for title, slugs in holders.items() if len(slugs) == 1}

    def slug_for(name: str) -> str:
        return name if name in team else by_title().get(name, name)

    def link(agent: Agent) -> Agent:
        if not (agent.handoffs or agent.delegates):
            return agent
        return replace(
            agent,
            handoffs=tuple(replace(it, agent=slug_for(it.agent)) for it in agent.handoffs),
            delegates=agent.delegates and tuple(dict.fromkeys(map(slug_for, agent.delegates))),
        )

    return link
