"""Makes a real daemon fail at a chosen system call, with strace.

Run as a program, this forks a daemon for each line of its input. That spares the hundreds of
restarts their imports.
"""

import ctypes
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple

from tests.support import Daemon, until

_SET_PTRACER, _ANY = 0x59616D61, ctypes.c_ulong(-1)
_CALLS = "%file,read,write,fsync,syncfs,fchmod"
_CHANGES = re.compile(r"(mkdir|rmdir|link|unlink|rename|write|fsync|syncfs|fchmod)|.*O_CREAT")


class Step(NamedTuple):
    call: str
    count: int  # among its thread's calls of that name, which is how strace counts
    text: str

    @property
    def changes_the_disk(self):
        return bool(_CHANGES.match(self.text))


class ForkedDaemon(Daemon):
    def __init__(self, home):
        super().__init__(home)
        command = [sys.executable, "-m", __name__]
        root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._parent = subprocess.Popen(command, cwd=root, env=self.env, bufsize=0, **pipes)
        self._trace = self.home / "trace"
        self.pid = None

    def start(self):
        self._parent.stdin.write(b"\n")
        self.pid = int(self._parent.stdout.readline())
        until(self.answers)
        self.call("daemon.status")  # it answers once it has recovered
        return self

    def stop(self, number=signal.SIGKILL):
        """Returns its exit status."""
        if self.pid:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)
            self.pid = None
            return int(self._parent.stdout.readline())
        return None

    def close(self):
        self.stop()
        self._parent.communicate()

    @contextmanager
    def traced(self, *options):
        command = ["strace", "-f", "-y", "-o", self._trace, "-e", f"trace={_CALLS}", *options]
        with subprocess.Popen([*command, "-p", str(self.pid)], stderr=subprocess.PIPE) as strace:
            try:
                assert b"attached" in strace.stderr.readline()
                yield
            finally:
                strace.kill()  # asked nicely, it can wait for ever on a process that is dying

    @contextmanager
    def failing(self, step, fault):
        """`fault` is an action of strace's, with `{}` for the call's count."""
        with self.traced("-e", f"inject={step.call}:{fault.format(step.count)}"):
            yield
        assert "signal=" in fault or "INJECTED" in self._trace.read_text(), step

    @contextmanager
    def stopped_at(self, step, request):
        """Holds the daemon at that step of `request`, and gives the reply as a future."""
        stop = f"inject={step.call}:signal=STOP:when={step.count}"
        with self.traced("-e", stop), ThreadPoolExecutor(1) as pool:
            reply = pool.submit(request)
            try:
                until(lambda: "stopped by SIGSTOP" in self._trace.read_text())
                yield reply
            finally:
                os.kill(self.pid, signal.SIGCONT)

    def steps_of(self, request, first):
        """The system calls that `request` makes, from the one whose text holds `first`."""
        with self.traced():
            request()
        counts, steps, writer = Counter(), [], None
        for thread, text, call in re.findall(r"(?m)^(\d+) +((\w+)\(.*)", self._trace.read_text()):
            counts[thread, call] += 1
            writer = writer or (first in text and thread)
            if thread == writer:
                steps.append(Step(call, counts[thread, call], text))
        return steps


class Saved:
    """Folders as they are now, to put back before each fault."""

    def __init__(self, store, *folders):
        self._copies = {folder: store / folder.name for folder in folders}
        for folder, copy in self._copies.items():
            folder.mkdir(exist_ok=True)
            shutil.copytree(folder, copy, symlinks=True)

    def restore(self):
        for folder, copy in self._copies.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder, symlinks=True)


def _fork_daemons():
    import agentteamsd.daemon.server  # noqa: F401
    from agentteamsd.daemon.main import main

    for _ in sys.stdin.buffer:
        if not (pid := os.fork()):
            ctypes.CDLL(None).prctl(_SET_PTRACER, _ANY, 0, 0, 0)  # strace is not its parent
            main()
            return
        print(pid, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


if __name__ == "__main__":
    _fork_daemons()
