"""Commands that the brief allows an agent: checked as the writer, run outside that turn."""

import asyncio
import os
import re
import shlex
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import asdict, replace

from agentteamsd.model.brief import AgentPolicy, CommandRule, RunnerTool
from agentteamsd.model.value import Value
from agentteamsd.policy.runner_paths import glob_matches, in_scope, segments, within
from agentteamsd.runner import gates, proposals, sandbox, write_roots
from agentteamsd.runner.desk import Attempt, Books, Desk, transact
from agentteamsd.runner.dispatch import Credentials, authorize, spend
from agentteamsd.runner.files import Files
from agentteamsd.runner.refusal import refusal
from agentteamsd.runner.workspace import Workspace


class Command(Value, frozen=True):
    argv: tuple[str, ...]
    purpose: str
    cwd: str | None
    expected_writes: tuple[str, ...]
    stdin: tuple[str, str] | None  # content, and the path that gates take it to be for


class CommandResult(sandbox.Outcome, frozen=True):
    agent: str
    argv: tuple[str, ...]
    undeclared_writes: list[str]  # protected names that it made, since moved out of the project

    @property
    def ok(self) -> bool:
        """A failing test is an answer like any other."""
        return not self.timed_out and not self.undeclared_writes


class _Launch(Value, frozen=True):
    agent: str
    files: Files
    job: sandbox.Job
    roots: list[str]
    occupancy: ExitStack
    quarantine: Path


async def run(workspace: Workspace, credentials: Credentials, command: Command) -> CommandResult:
    attempt = Attempt("run-request", credentials.agent, {"argv": command.argv})
    launch = await transact(workspace, attempt, lambda desk: _admit(desk, credentials, command))
    agent, files, roots, kept = launch.agent, launch.files, launch.roots, launch.quarantine
    ending: dict[str, object] = {"argv": command.argv}
    action = "run-request-aborted"
    try:
        with launch.occupancy:
            before = await asyncio.to_thread(write_roots.protected_in, files, roots)
            job = replace(launch.job, frozen=write_roots.frozen(files, before))
            try:
                outcome = await sandbox.run(files, job)
                action = "run-request-timeout" if outcome.timed_out else "run-request"
                ending["exit"] = outcome.exit
            finally:
                moved = await asyncio.to_thread(write_roots.quarantine, files, roots, before, kept)
                if moved:
                    ending |= {"undeclared_writes": tuple(moved), "kept": kept.name}
    finally:
        await workspace.write(lambda _: Books(workspace).ledger.append(action, agent, **ending))
    return CommandResult(**asdict(outcome), agent=agent, argv=command.argv, undeclared_writes=moved)


def _admit(desk: Desk, credentials: Credentials, command: Command) -> _Launch:
    dispatch = authorize(desk, credentials, RunnerTool.RUN_COMMAND)
    agent, files = dispatch.agent, desk.files
    policy = desk.brief.agent_policies.get(agent, AgentPolicy())
    rule = _rule_for(agent, policy, command)
    confinement = desk.brief.confined_programs.get(agent)
    if confinement is None:
        message = f"{agent} has no entry in confined_programs, so it runs no commands."
        raise refusal("command", message, "The user adds one to the brief.")
    roots = write_roots.checked(desk, confinement.write)
    for path in command.expected_writes:
        _check_expected(desk, policy, rule, roots, path)
    cwd = os.path.join(files.root, files.locate(rule.cwd))
    if not os.path.isdir(cwd):
        message = f"The command's folder {rule.cwd} does not exist."
        raise refusal("command", message, "Have the orchestrator create it.", rule.cwd)
    sandbox.find_bubblewrap(files)
    job = sandbox.Job(
        argv=(sandbox.find_program(files, rule.prefix[0], confinement.exec), *command.argv[1:]),
        cwd=cwd,
        timeout=rule.timeout,
        readable=sandbox.named_paths(*rule.prefix[1:], *confinement.exec),
        writable=tuple(f"{files.root}/{root}" for root in roots),
        stdin=_gated_stdin(desk, rule, *command.stdin) if command.stdin else b"",
    )
    spend(desk, dispatch)
    desk.ledger.append("run-request-start", agent, argv=command.argv, purpose=command.purpose)
    quarantine = desk.store.folder / "quarantine" / os.urandom(8).hex()
    return _Launch(agent, files, job, roots, write_roots.occupy(desk, roots), quarantine)


def allows(rule: CommandRule, argv: tuple[str, ...]) -> bool:
    prefix, rest = argv[: len(rule.prefix)], argv[len(rule.prefix) :]
    patterns = rule.args
    if rule.variadic:
        patterns += rule.args[-1:] * (len(rest) - len(patterns))
    return (
        prefix == rule.prefix
        and len(rest) == len(patterns)
        and not any("\0" in word or ".." in re.split("[/=]", word) for word in rest)
        and all(map(re.fullmatch, patterns, rest))
    )


def _rule_for(agent: str, policy: AgentPolicy, command: Command) -> CommandRule:
    for rule in policy.commands:
        in_place = command.cwd is None or segments(command.cwd) == segments(rule.cwd)
        if in_place and allows(rule, command.argv):
            return rule
    where = "" if command.cwd is None else f" in {command.cwd}"
    raise refusal(
        "command",
        f"{shlex.join(command.argv)}{where} is not among the commands allowed for {agent}.",
        f"It may run: {'; '.join(map(describe, policy.commands)) or 'none'}.",
    )


def describe(rule: CommandRule) -> str:
    words = [shlex.join(rule.prefix), *(f"<{pattern}>" for pattern in rule.args)]
    where = f" (in {rule.cwd})" if segments(rule.cwd) else ""
    return " ".join(words) + ("..." if rule.variadic else "") + where


def _check_expected(
    desk: Desk, policy: AgentPolicy, rule: CommandRule, roots: list[str], given: str
) -> None:
    path = desk.files.locate(given)
    proposals.refuse_if_protected(desk, path, given)
    if not (
        any(within(path, root) for root in roots)
        or any(glob_matches(path, glob) for glob in rule.writes)
        or any(in_scope(path, scope) for scope in policy.write_scopes)
    ):
        fix = f"It can write only in: {', '.join(roots) or 'its own /tmp'}."
        raise refusal("scope", f"The expected write {given} is out of scope.", fix, given)


def _gated_stdin(desk: Desk, rule: CommandRule, text: str, given: str) -> bytes:
    if rule.stdin_gates is None:
        message = "This command has no stdin_gates in the brief, so it takes no input."
        raise refusal("command", message, "Send it without any.")
    path, content = desk.files.locate(given), text.encode()
    proposals.within_limit(path, content)
    desk.require(gates.trials(desk.brief, rule.stdin_gates, path, content))
    return content
