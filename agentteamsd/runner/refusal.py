"""How the runner says no."""

from agentteamsd.model.finding import Reason, Refusal, error


def refusal(code: str, message: str, fix: str, path: str = "") -> Refusal:
    """A model sees `message` and `fix` alone, so they name the path themselves."""
    return Refusal(Reason.RUNNER, error(f"runner-{code}", path, message, fix))
