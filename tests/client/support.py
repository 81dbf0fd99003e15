"""A user at a shell, with a home of their own, and the docs that they copy from."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from agentteams_client import Client

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sys.executable).parent
TIMEOUT = 60


def documented(page, heading, language):
    """The first code block in that language below a heading of the docs."""
    text = (ROOT / "docs" / page).read_text()
    below = re.split(rf"^#+ {re.escape(heading)}$", text, flags=re.MULTILINE)[1]
    return re.search(rf"^```{language}\n(.*?)^```$", below, re.MULTILINE | re.DOTALL)[1]


def program(name):
    search = os.pathsep.join([str(ROOT / ".cache" / "tools" / "bin"), os.environ["PATH"]])
    return shutil.which(name, path=search) or pytest.skip(f"{name} is not installed")


def agent_text(tools, description="Does one job."):
    return f"---\ndescription: {description}\ntools: [{tools}]\n---\n\nDo the job.\n"


class User:
    def __init__(self, root, home):
        self.root = root
        self.home = home
        self.project = root / "project"
        self.agents = self.project / ".github" / "agents"
        self.env = {
            "PATH": os.pathsep.join([str(SCRIPTS), os.environ["PATH"]]),
            "HOME": str(root),
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            "AGENTTEAMS_HOME": str(self.home),
        }
        self.agents.mkdir(parents=True)
        self.write_agent("orchestrator", "read, search, edit, execute, agent")
        self.write_agent("reviewer", "read, search")
        self.write_brief()

    def write_agent(self, slug, tools):
        (self.agents / f"{slug}.agent.md").write_text(agent_text(tools))

    def write_brief(self, **keys):
        brief = {"sync": {"source": ".github/agents", "targets": ["claude"]}, **keys}
        (self.project / "brief.json").write_text(json.dumps(brief, indent=2))

    def files(self):
        return {path: path.read_bytes() for path in self.project.rglob("*") if path.is_file()}

    def start(self, *argv, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        defaults = {"cwd": self.project, "env": self.env, **pipes}
        return subprocess.Popen([str(word) for word in argv], **{**defaults, **options})

    def run(self, *argv, status=0, **options):
        with self.start(*argv, **options) as process:
            try:
                out, err = process.communicate(timeout=TIMEOUT)
            finally:
                process.kill()
        assert process.returncode == status, f"{out}\n{err}"
        assert "Traceback" not in err
        return subprocess.CompletedProcess(argv, status, out, err)

    def cli(self, *words, **options):
        return self.run("agentteams", *words, **options)

    def json(self, *words, **options):
        return json.loads(self.cli("--json", *words, **options).stdout)

    def on_terminal(self, *words, **env):
        screen, tty = pty.openpty()
        with self.start("agentteams", *words, stdout=tty, stderr=tty, env={**self.env, **env}):
            os.close(tty)
            return read_screen(screen)


def read_screen(screen, until=None):
    seen = b""
    try:
        while not (until and until.encode() in seen) and (chunk := os.read(screen, 4096)):
            seen += chunk
    except OSError:  # how Linux reports that the other side has closed
        pass
    if until is None:
        os.close(screen)
    return seen.decode()


@pytest.fixture
def user(shared_daemon, tmp_path):
    user = User(tmp_path.resolve(), shared_daemon.home)
    yield user
    Client(user.home).unwatch(user.project)


@pytest.fixture
def lone_user():
    """One whose daemon is not running yet, and may be stopped."""
    # Not tmp_path: a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="cli-") as root:
        user = User(Path(root).resolve(), Path(root).resolve() / "home")
        yield user
        Client(user.home).stop_daemon()
