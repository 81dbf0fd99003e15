"""A scratch project and HOME, the mock model, and the way to run anything beside them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.hosts.install import PROGRAMS
from tests.hosts.isolation import Isolation
from tests.hosts.model import MockModel

TIMEOUT = 180


class Lab:
    """Paths are the same inside and outside. Our daemon starts inside, on the first command."""

    def __init__(self, root):
        self.home, self.project, programs = root / "home", root / "project", root / "bin"
        for folder in (self.home, self.project, programs):
            folder.mkdir()
        ours = {"agentteams": Path(sys.executable).with_name("agentteams")}
        for name, program in {**PROGRAMS, **ours, "node": shutil.which("node")}.items():
            (programs / name).symlink_to(program)
        self.env = {"HOME": self.home, "PATH": f"{programs}:{os.defpath}", "LANG": "C.UTF-8"}
        self._isolation = Isolation()
        self.model = MockModel(self._isolation.listener)
        self.run("git", "init", "--quiet")

    def close(self):
        self.model.shutdown()
        self._isolation.close()

    def write(self, path, content):
        """`path` is absolute or starts at the project. Anything but text is written as JSON."""
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    def read(self, path):
        """The file's text, or None if there is none."""
        file = self.project / path
        return file.read_text() if file.is_file() else None

    def run(self, *argv, cwd=".", status=0):
        """`status` is the exit status to insist on; None takes any."""
        command = self._isolation.command(argv, cwd=self.project / cwd, env=self.env)
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT
        )
        assert status in (None, done.returncode), f"{argv}\n{done.stdout}\n{done.stderr}"
        return done

    def start(self, *argv, terminal):
        """Starts a program on a pseudo-terminal. It ends with the lab."""
        command = self._isolation.command(argv, cwd=self.project, env={**self.env, "TERM": "xterm"})
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        return subprocess.Popen(command, start_new_session=True, **streams)

    def agentteams(self, *argv, status=0):
        return json.loads(self.run("agentteams", *argv, "--json", status=status).stdout)

    def play(self, script, *argv, cwd="."):
        """Runs a host against the script, and returns the conversations by name."""
        with self.model.playing(script) as conversations:
            done = self.run(*argv, cwd=cwd)
        assert conversations, f"the host never called the model\n{done.stdout}\n{done.stderr}"
        return conversations
