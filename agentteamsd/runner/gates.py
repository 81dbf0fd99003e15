"""The brief's checks on proposed content."""

from collections.abc import Iterable

from agentteamsd.model.brief import Brief, Gate
from agentteamsd.model.value import Value
from agentteamsd.policy.runner_paths import glob_matches
from agentteamsd.runner import sandbox
from agentteamsd.runner.files import Files
from agentteamsd.runner.refusal import refusal

GATE_SECONDS = 120
QUOTED_CHARACTERS = 4000


class Trial(Value, frozen=True):
    """One gate, as defined at the time, on one content."""

    name: str
    gate: Gate
    path: str
    content: bytes


def trials(brief: Brief, requested: Iterable[str], path: str, content: bytes) -> list[Trial]:
    """The gates that were asked for, and those whose glob matches."""
    defined = brief.proposal_gates
    names = set(requested)
    if unknown := names - defined.keys():
        fix = f"Leave it out. The brief's gates are: {', '.join(defined) or 'none'}."
        raise refusal("gate", f"There is no gate named {min(unknown)!r}.", fix, path)
    return [
        Trial(name, gate, path, content)
        for name, gate in defined.items()
        if name in names or (gate.glob is not None and glob_matches(path, gate.glob))
    ]


async def hold(files: Files, trial: Trial) -> None:
    """Returns only if the content passes."""
    name, *arguments = trial.gate.argv
    copy = f"{sandbox.PROPOSED}/{trial.path.rpartition('/')[2]}"
    # A path that starts with a hyphen must not pass for an option.
    path = f"./{trial.path}" if trial.path.startswith("-") else trial.path
    values = {"{file}": copy, "{path}": path}
    program = sandbox.find_program(files, name, trial.gate.exec)
    job = sandbox.Job(
        argv=(program, *(values.get(argument, argument) for argument in arguments)),
        cwd=files.root,
        timeout=GATE_SECONDS,
        readable=sandbox.named_paths(*arguments, *trial.gate.exec),
        copy=(copy, trial.content),
    )
    outcome = await sandbox.run(files, job)
    if outcome.exit != 0:
        how = f"took over {GATE_SECONDS} s" if outcome.timed_out else f"exited {outcome.exit}"
        said = (outcome.stdout + outcome.stderr).strip()[:QUOTED_CHARACTERS]
        raise refusal(
            "gate",
            f"{trial.path} did not pass the gate {trial.name!r}, which {how}. {said}".strip(),
            "Correct the content and send it again.",
            trial.path,
        )
