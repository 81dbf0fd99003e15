"""What the client and the daemon agree on in order to find each other."""

import os
import sys

VERSION = "0.1.0"
# A daemon of another version answers a request that carries this header with 409, and runs nothing.
VERSION_HEADER = "Agentteams-Version"

# -P: a folder named `agentteamsd` in the working directory must not be run in its place.
DAEMON = (sys.executable, "-P", "-m", "agentteamsd")
ON_DEMAND = (*DAEMON, "--idle-exit", "600")  # one that a program started leaves again

SOCKET = "agentteamsd.sock"
RUNNER_SOCKET = "runner.sock"
LOG = "agentteamsd.log"
LOCK = "agentteamsd.lock"  # a running daemon holds an flock on it


def home() -> str:
    """The folder of sockets, state and log. One folder is one thing for a sandbox to hide."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.abspath(os.environ.get("AGENTTEAMS_HOME") or os.path.join(state, "agentteamsd"))
