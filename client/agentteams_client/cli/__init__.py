"""The `agentteams` command. Whatever a plain request does not need is imported where it is used."""

from __future__ import annotations

import os
import sys

from agentteams_client.cli.arguments import parse
from agentteams_client.cli.findings import show_findings
from agentteams_client.cli.terminal import Terminal
from agentteams_client.errors import INVALID_PARAMS, UNREACHABLE, WRITE_DENIED, ClientError

EXIT_STATUS = {WRITE_DENIED: 2, INVALID_PARAMS: 2, UNREACHABLE: 3}
INTERRUPTED = 130
BROKEN_PIPE = 141


def main() -> int:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the caller closed it
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    try:
        return _run(sys.argv[1:])
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _drop_output()
        return BROKEN_PIPE


def _run(words: list[str]) -> int:
    try:
        invocation = parse(words)
        with invocation.client:
            status = invocation.command.run(invocation)
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        status = _fail(ClientError(f"{place}{error.strerror}."), words)
    except ClientError as error:
        status = _fail(error, words)
    return status if _flushed() else 1


def _flushed() -> bool:
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        _drop_output()
        _fail(ClientError(f"The output could not be written: {error.strerror}."), [])
        return False
    return True


def _drop_output() -> None:
    """Python flushes again as it exits, and would complain then."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(error: ClientError, words: list[str]) -> int:
    # The flags are looked for here because the error may be that the words did not parse.
    flags = words[: words.index("--")] if "--" in words else words
    if "--json" in flags:
        data = {} if error.data is None else {"data": error.data}
        described = {"code": error.code, "message": error.message, **data}
        # `events --json` is read a line at a time, and can end this way.
        Terminal(sys.stdout).json({"error": described}, indent=None)
    else:
        err = Terminal(sys.stderr, verbose="--verbose" in flags or "-v" in flags)
        show_findings(err, error.findings)
        if not any(finding["message"] == error.message for finding in error.findings):
            detail = f": {error.data}" if isinstance(error.data, str) else ""
            err.line(("red", "agentteams: "), error.message, detail)
    return EXIT_STATUS.get(error.code, 1)
