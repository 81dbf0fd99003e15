"""We read where an agent's sandbox cannot, so a link must not make us copy a secret to it."""

from msgspec.structs import replace

from agentteamsd.model.brief import Brief
from agentteamsd.model.files import Tree
from agentteamsd.model.finding import Finding, error
from agentteamsd.planning.source import Instructions, Team
from agentteamsd.policy.runner_paths import is_hidden


def link_to_secret(tree: Tree, path: str, brief: Brief) -> Finding | None:
    real = tree.real_path(path)
    if real is None or real == path or not is_hidden(real, brief):
        return None
    message = f"This leads to {real}, which may hold secrets, so it is not copied."
    return error("secret-link", path, message, "Remove the link, or replace it with a file.")


def without_secret_instructions(team: Team, tree: Tree, brief: Brief) -> Team:
    given = team.instructions
    if given and (finding := link_to_secret(tree, given.path, brief)):
        withheld = Instructions(given.path, None)
        return replace(team, instructions=withheld, findings=[*team.findings, finding])
    return team
