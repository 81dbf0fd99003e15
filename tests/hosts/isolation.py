"""Namespaces with only a loopback, a private /tmp and an ordinary user. Hosts run nowhere else."""

import socket
import subprocess
import sys
from pathlib import Path

KEEPER = Path(__file__).resolve().with_name("keeper.py")
NEEDED = {str(KEEPER.parents[2]), sys.prefix, sys.base_prefix}
UNSHARE = (
    *("unshare", "--map-user=1000", "--map-group=1000", "--keep-caps"),
    *("--net", "--mount", "--ipc", "--pid", "--kill-child", "--mount-proc"),
)


class Isolation:
    def __init__(self):
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._keeper = subprocess.Popen(
                [*UNSHARE, sys.executable, "-I", KEEPER, str(theirs.fileno()), *NEEDED],
                pass_fds=[theirs.fileno()],
                stderr=subprocess.PIPE,
                text=True,
            )
        _, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not descriptors:
            _, cause = self._keeper.communicate()
            raise RuntimeError(f"No host may run, because isolation is unavailable: {cause}")
        self.listener = socket.socket(fileno=descriptors[0])

    def command(self, argv, *, cwd, env):
        """The command that runs `argv` inside, with exactly this environment."""
        spaces = f"/proc/{self._keeper.pid}/ns"
        return [
            "nsenter",
            "--preserve-credentials",
            f"--user={spaces}/user",
            f"--net={spaces}/net",
            f"--mount={spaces}/mnt",
            f"--ipc={spaces}/ipc",
            f"--pid={spaces}/pid_for_children",
            *("env", "--ignore-environment", f"--chdir={cwd}"),
            *(f"{name}={value}" for name, value in env.items()),
            *map(str, argv),
        ]

    def close(self):
        """Ends every process inside, daemons included."""
        self._channel.close()
        self._keeper.communicate()
        self.listener.close()
