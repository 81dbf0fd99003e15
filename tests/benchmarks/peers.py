"""rulesync and ruler: pinned, with an empty HOME and no network."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks import teams
from tests.benchmarks.measure import new_folder, run

PREFIX = Path(__file__).resolve().parents[2] / ".cache" / "peers"
_PACKAGES = ["rulesync@17.0.0", "@intellectronica/ruler@0.3.44"]
_BIN = PREFIX / "node_modules" / ".bin"
_OFFLINE = ["unshare", "--map-current-user", "--net"]


def install():
    version = shutil.which("node") and subprocess.check_output(["node", "--version"], text=True)
    if not version or int(version[1:].split(".")[0]) < 22:
        sys.exit("rulesync needs Node 22 or later on PATH. The other parts run without it.")
    if not (_BIN / "ruler").exists():
        options = ["--ignore-scripts", "--no-package-lock", "--no-save", "--silent"]
        subprocess.run(["npm", "install", "--prefix", PREFIX, *options, *_PACKAGES], check=True)


class Peer:
    def __init__(self, scratch):
        self.root = new_folder(scratch)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(new_folder(scratch))}

    def has_rendered(self, size):
        last = teams.slug(size - 1)
        return all(any(self.root.glob(f"{Path(out).parent}/{last}.*")) for out in teams.OUTPUTS)


class Ruler(Peer):
    def __init__(self, scratch, size):
        super().__init__(scratch)
        teams.write_agents(self.root / ".ruler/agents", size)
        (self.root / ".ruler/AGENTS.md").write_text(teams.INSTRUCTIONS)
        os.sync()

    def apply(self):
        flags = "--subagents --agents claude,codex,copilot --local-only"
        flags += " --no-gitignore --no-mcp --no-backup"
        run([*_OFFLINE, _BIN / "ruler", "apply", *flags.split()], self.root, self.env)


class Rulesync(Peer):
    def __init__(self, scratch, size):
        super().__init__(scratch)
        teams.write_agents(self.root / ".claude/agents", size)
        run(self._command("import", "claudecode"), self.root, self.env)
        shutil.rmtree(self.root / ".claude")

    @contextmanager
    def watching(self):
        command = [*self._command("generate", "claudecode,codexcli,copilot"), "--watch"]
        with subprocess.Popen(
            command, cwd=self.root, env=self.env, stdout=subprocess.DEVNULL
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def _command(self, verb, targets):
        return [*_OFFLINE, _BIN / "rulesync", verb, "-t", targets, "-f", "subagents"]
