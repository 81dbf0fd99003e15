"""A user whose `codex` is a shell script. tests/hosts has the real one."""

import json
import os
import tomllib

import pytest

from agentteamsd.policy.codex_account import layered
from tests.support import SWITCH, Refused

# Like Codex, it stops at an empty task. Unlike Codex, it runs any other as a script.
STAND_IN = """\
#!/bin/sh
task=$(cat)
[ -n "$task" ] || { echo 'No prompt provided via stdin.' >&2; exit 1; }
eval "$task"
"""


def settings_in(argv):
    values = (argv[at + 1] for at, word in enumerate(argv) if word == "-c")
    return layered(map(tomllib.loads, values))


class User:
    def __init__(self, project, home):
        self.project, self.home, self.program = project, home, home / "codex"
        self.environment = {"HOME": str(home), "PATH": os.defpath}
        self.install(STAND_IN)

    def install(self, script):
        self.program.write_text(script)
        self.program.chmod(0o755)

    def configure(self, text):
        self.project.write(self.home / ".codex/config.toml", text)

    def sync(self, targets=("codex",), **keys):
        self.project.team(targets, **SWITCH | keys)
        assert self.project.call("sync")["ok"]

    def launch(self, *args):
        given = {"program": str(self.program), "args": args, "environment": self.environment}
        return self.project.call("launch", host="codex", **given)

    def refusal(self, *args):
        with pytest.raises(Refused) as refused:
            self.launch(*args)
        return refused.value

    def settings(self, *args):
        return settings_in(self.launch(*args)["argv"])

    def server(self):
        return self.settings()["mcp_servers"]["agentteams_orchestrator"]


def request(number, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
