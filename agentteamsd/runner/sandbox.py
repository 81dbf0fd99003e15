"""Runs one program in bubblewrap: no network, no capabilities, no sockets, little to write."""

import asyncio
import contextlib
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from agentteamsd.model.limits import KIB
from agentteamsd.model.paths import is_below
from agentteamsd.model.value import Value
from agentteamsd.policy.runner_paths import CREDENTIALS
from agentteamsd.runner.files import Files
from agentteamsd.runner.refusal import refusal

OUTPUT_BYTES = 256 * KIB
PROPOSED = "/run/proposed"  # the folder in which a gate finds its copy

_ISOLATION = (
    *("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
_SCRATCH = ("/tmp", "/run")  # replaced by empty ones; most of a machine's sockets live there
_CREDENTIALS = (*CREDENTIALS, "~/.netrc")
_ENVIRONMENT = ("HOME", "LANG", "LC_ALL", "LC_CTYPE", "USER", "LOGNAME", "TERM", "ELAN_HOME")


class Job(Value, frozen=True, kw_only=True):
    """Paths are absolute."""

    argv: tuple[str, ...]
    cwd: str
    timeout: int
    readable: tuple[str, ...] = ()  # kept in sight even if they are in a scratch folder
    writable: tuple[str, ...] = ()
    frozen: tuple[str, ...] = ()  # read-only, within the writable ones
    stdin: bytes = b""
    copy: tuple[str, bytes] | None = None  # a file to create inside


class Outcome(Value, frozen=True):
    exit: int
    duration_ms: int
    stdout: str
    stderr: str
    truncated: bool
    timed_out: bool


def search_path(files: Files) -> str:
    """PATH without the entries in which an agent could put a program."""
    entries = os.environ.get("PATH", os.defpath).split(os.pathsep)
    return os.pathsep.join(e for e in entries if os.path.isabs(e) and files.inside(e) is None)


def find_bubblewrap(files: Files) -> str:
    if sys.platform != "linux":
        cause, fix = "bubblewrap exists only on Linux", "Leave commands to the orchestrator."
    elif found := shutil.which("bwrap", path=search_path(files)):
        return found
    else:
        cause, fix = "bwrap is not on the daemon's PATH", "The user installs bubblewrap."
    raise refusal("no-sandbox", f"Commands and gates need a sandbox, and {cause}.", fix)


def find_program(files: Files, name: str, allowed: Sequence[str]) -> str:
    """The absolute path of `name`: outside the project, and under `allowed` if any are given."""
    found = shutil.which(name, path=search_path(files))
    if found is None:
        fix = "The user installs it outside the project, or gives its absolute path in the brief."
        raise refusal("program", f"The program {name} is not on the daemon's PATH.", fix)
    # A virtual environment's interpreter is a symlink, and only works under its own name.
    folder, base = os.path.split(found)
    places = (os.path.join(os.path.realpath(folder), base), os.path.realpath(found))
    if any(is_below(place, files.root) for place in places):
        fix = "The user names a program outside the project in the brief."
        raise refusal("program", f"{found} is inside the project, where agents write.", fix)
    roots = [os.path.realpath(os.path.expanduser(path)) for path in allowed]
    fix = 'The user puts the program\'s own folder in "exec" in the brief.'
    for root in roots:
        if is_below(files.root, root) or root == os.path.realpath(Path.home()):
            raise refusal("program", f"The exec path {root} holds the project or is home.", fix)
    if roots and not any(is_below(place, root) for place in places for root in roots):
        raise refusal("program", f"{found} is not under {', '.join(allowed)}.", fix)
    return found


async def run(files: Files, job: Job) -> Outcome:
    """Nothing that the program started outlives this call, even if it is cancelled."""
    environment = {name: os.environ[name] for name in _ENVIRONMENT if name in os.environ}
    with contextlib.ExitStack() as stack:

        def holding(content: bytes) -> IO[bytes]:
            file = stack.enter_context(tempfile.TemporaryFile(dir=files.home))
            file.write(content)
            file.seek(0)
            return file

        status = holding(b"")
        passed = [status.fileno()]
        options = [*_ISOLATION, *_mounts(files, job), "--json-status-fd", str(passed[0])]
        if job.copy:
            passed.append(holding(job.copy[1]).fileno())
            options += ["--file", str(passed[1]), job.copy[0]]
        started = time.monotonic()
        process = await asyncio.create_subprocess_exec(
            *(find_bubblewrap(files), *options, "--chdir", job.cwd, "--", *job.argv),
            env={**environment, "PATH": search_path(files), "TMPDIR": "/tmp"},
            stdin=holding(job.stdin),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            pass_fds=passed,
            start_new_session=True,
        )
        stdout, stderr, timed_out = await _supervise(process, job.timeout)
        status.seek(0)
        # bwrap reports an exit code only for a program that it got as far as starting.
        if not timed_out and b"exit-code" not in status.read():
            raise refusal(
                "no-sandbox",
                f"The sandbox could not start {job.argv[0]}: {_text(stderr).strip()}",
                "The user checks that bwrap works here; it needs user namespaces.",
            )
    return Outcome(
        exit=await process.wait(),
        duration_ms=round((time.monotonic() - started) * 1000),
        stdout=_text(stdout),
        stderr=_text(stderr),
        truncated=max(len(stdout), len(stderr)) > OUTPUT_BYTES,
        timed_out=timed_out,
    )


async def _supervise(
    process: asyncio.subprocess.Process, timeout: int
) -> tuple[bytes, bytes, bool]:
    assert process.stdout and process.stderr
    done = asyncio.gather(_drain(process.stdout), _drain(process.stderr), process.wait())
    try:
        _, pending = await asyncio.wait([done], timeout=timeout)
    finally:
        if not done.done():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        stdout, stderr, _ = await done
    return stdout, stderr, bool(pending)


async def _drain(stream: asyncio.StreamReader) -> bytes:
    """Keeps one byte past the limit, to show that there was more."""
    kept = bytearray()
    while chunk := await stream.read(OUTPUT_BYTES):
        kept += chunk[: OUTPUT_BYTES + 1 - len(kept)]
    return bytes(kept)


def _text(output: bytes) -> str:
    return output[:OUTPUT_BYTES].decode(errors="replace")


def _mounts(files: Files, job: Job) -> Iterator[str]:
    """Later mounts cover earlier ones, so whatever is hidden comes last."""

    def in_scratch(path: str) -> bool:
        return any(is_below(path, folder) for folder in _SCRATCH)

    for folder in _SCRATCH:
        yield from ("--tmpfs", folder)
    wanted = map(os.path.normpath, (files.root, job.argv[0], *job.readable))
    shown: list[str] = []
    for path in sorted(filter(in_scratch, wanted)):
        if path not in _SCRATCH and not any(is_below(path, above) for above in shown):
            shown.append(path)
            yield from ("--ro-bind-try", path, path)
    for path in job.writable:
        yield from ("--bind", path, path)
    for path in job.frozen:
        yield from ("--ro-bind", path, path)

    credentials = [os.path.realpath(os.path.expanduser(path)) for path in _CREDENTIALS]
    hidden: list[str] = []
    for path in sorted({files.home, *files.hidden_now(), *credentials, *_sockets()}):
        in_sight = not in_scratch(path) or any(is_below(path, above) for above in shown)
        if in_sight and os.path.exists(path) and not any(is_below(path, h) for h in hidden):
            hidden.append(path)
            yield from ("--tmpfs", path) if os.path.isdir(path) else ("--ro-bind", os.devnull, path)


def _sockets() -> Iterator[str]:
    """Sockets that are bound now. Neither a read-only mount nor a new network stops a connect."""
    for row in Path("/proc/net/unix").read_bytes().splitlines():
        path = os.fsdecode(row.split(maxsplit=7)[-1])
        if path.startswith("/") and not path.startswith("/dev/"):
            with contextlib.suppress(OSError):
                if Path(path).is_socket():
                    yield os.path.realpath(path)


def named_paths(*arguments: str) -> tuple[str, ...]:
    """The absolute paths among words that the brief's author wrote."""
    return tuple(filter(os.path.isabs, map(os.path.expanduser, arguments)))
