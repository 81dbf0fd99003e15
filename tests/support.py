"""A real daemon in a scratch home, and projects to point it at."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

BIN = Path(sys.executable).parent
SWITCH = {"write_policy": "orchestrator-only", "privilege_profile": "confined"}


def until(condition, seconds=20):
    """Waits for a condition to hold, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return value


def copilot_agent(tools="read, search", body="Do the work.", extra=""):
    listed = "" if tools is None else f"tools: [{tools}]\n"
    return f"---\ndescription: An agent\n{listed}{extra}---\n{body}\n"


def claude_agent(name, tools="Read, Grep, Glob", body="Do the work.", extra=""):
    listed = "" if tools is None else f"tools: {tools}\n"
    return f"---\nname: {name}\ndescription: An agent\n{listed}{extra}---\n{body}\n"


def codes(result):
    """The codes of a result's findings, or of those of all its teams."""
    parts = result["teams"].values() if "teams" in result else [result]
    return {finding["code"] for part in parts for finding in part["findings"]}


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.code, self.message = error["code"], error["message"]
        self.findings = error.get("data", {}).get("findings", [])
        self.codes = {finding["code"] for finding in self.findings}


class Daemon:
    def __init__(self, home):
        self.home = Path(home)
        self.socket = self.home / "agentteamsd.sock"
        user = self.home / "user"
        user.mkdir(exist_ok=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(user), "AGENTTEAMS_HOME": str(home)}
        self.process = None

    def start(self, *wrapper, arguments=()):
        command = [*wrapper, sys.executable, "-m", "agentteamsd", *arguments]
        self.process = subprocess.Popen(command, env=self.env, start_new_session=True)
        until(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None
        return self

    def answers(self):
        with socket.socket(socket.AF_UNIX) as client:
            return client.connect_ex(str(self.socket)) == 0

    def stop(self, number=signal.SIGTERM):
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)
        return self.process.wait(30)

    def post(self, body, headers=None):
        connection = http.client.HTTPConnection("localhost")
        connection.sock = socket.socket(socket.AF_UNIX)
        try:
            connection.sock.connect(str(self.socket))
            connection.request("POST", "/rpc", body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def call(self, method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = json.loads(self.post(json.dumps(request).encode())[1])
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["result"]


@contextmanager
def running_daemon():
    # Not under tmp_path: a socket's path is limited to about a hundred bytes.
    with tempfile.TemporaryDirectory(prefix="atd-") as home:
        daemon = Daemon(Path(home).resolve()).start()
        try:
            yield daemon
        finally:
            daemon.stop()


class Project:
    def __init__(self, root, daemon):
        self.root, self.daemon = Path(root), daemon
        self.root.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, path):
        return self.root / path

    def write(self, path, content):
        """Saves by rename, as most editors do."""
        if isinstance(content, dict):
            content = json.dumps(content, indent=2) + "\n"
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        staged = target.with_name(f"{target.name}.saving")
        staged.write_bytes(content if isinstance(content, bytes) else content.encode())
        staged.replace(target)

    def read(self, path):
        """The file's text, or "" if there is none."""
        try:
            return (self.root / path).read_text()
        except FileNotFoundError:
            return ""

    def agent(self, slug, *args, **kwargs):
        self.write(f".github/agents/{slug}.agent.md", copilot_agent(*args, **kwargs))

    def brief(self, targets=("claude",), sync=None, **keys):
        spec = {"source": ".github/agents", "targets": list(targets), **(sync or {})}
        self.write("brief.json", {"sync": spec, **keys})

    def team(self, targets=("claude",), **keys):
        """An orchestrator, a coder that may edit, a reviewer that may not, and a brief."""
        self.agent("orchestrator", "read, search, edit, execute, agent")
        self.agent("coder", "read, search, edit, execute")
        self.agent("reviewer")
        self.brief(targets, **keys)
        return self

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file())
        found = {str(path.relative_to(self.root)): path.read_bytes() for path in paths}
        return {path: content for path, content in found.items() if not path.startswith(".git/")}

    def call(self, method, **params):
        return self.daemon.call(method, project=str(self.root), **params)

    def status(self):
        return self.call("status")["projects"][0]

    def writers(self, framework=None):
        agents = self.call("audit", framework=framework)["agents"]
        return {agent["slug"] for agent in agents if agent["can_write"]}

    def run(self, *arguments, wrapper=()):
        command = [*wrapper, BIN / "agentteams", *arguments]
        return subprocess.run(
            command, cwd=self.root, env=self.daemon.env, capture_output=True, text=True, timeout=120
        )

    def git(self, *arguments, check=True):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, *arguments]
        return subprocess.run(
            command, cwd=self.root, env=self.daemon.env, capture_output=True, text=True, check=check
        )
