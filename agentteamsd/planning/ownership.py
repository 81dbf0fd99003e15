"""Whose file is it? Compares what is wanted, what is on disk and what we last wrote."""

from enum import Enum, auto

from agentteamsd.model.files import Change
from agentteamsd.model.finding import error, notice
from agentteamsd.planning.plan import Mode, Plan


class Action(Enum):
    KEEP = auto()
    CHANGE = auto()  # write or remove; nothing of the user's is at stake
    DISPLACE = auto()  # the same, over the user's work
    SKIP = auto()
    CONFLICT = auto()


def choose_action(
    *, wanted: str | None, on_disk: str | None, last_written: str | None, mode: Mode
) -> Action:
    """Each argument is a digest, or None for no file."""
    if on_disk == wanted:
        return Action.KEEP
    if on_disk is None:
        return Action.CHANGE
    ours = on_disk == last_written
    if mode.overwrite:
        return Action.CHANGE if ours else Action.DISPLACE
    if not mode.update:
        return Action.SKIP
    return Action.CHANGE if ours else Action.CONFLICT


def carry_out(plan: Plan, action: Action, change: Change, *, once_ours: bool, switch: bool) -> bool:
    """Adds the action to the plan, and says whether the file then holds what was wanted."""
    path, before = change.path, change.before
    if action is Action.KEEP:
        plan.unchanged += [path] if before else []
    elif action is Action.SKIP:
        plan.skipped.append(path)
        message = "This file is left as it is" + (", and may hold any tool." if switch else ".")
        report = error if switch else notice
        plan.findings.append(report("left-in-place", path, message, "Pass --overwrite."))
    elif action is Action.CONFLICT:
        plan.conflicts.append(path)
        cause = "was edited by hand" if once_ours else "is not one that agentteamsd wrote"
        fix = "Move what you need into the source, then pass --overwrite, as to `agentteams sync`."
        plan.findings.append(error("conflict", path, f"This file {cause}, so it is kept.", fix))
    elif before and before.problem and not before.link:
        message = f"This {before.problem}, so it cannot be backed up and replaced."
        plan.findings.append(error("unreadable", path, message, "Move it away."))
        return False
    else:
        plan.changes.append(Change(path, before, change.after, action is Action.DISPLACE))
        if before and not once_ours and not before.link:
            plan.originals[path] = before
    return action not in (Action.SKIP, Action.CONFLICT)
