"""A synced project with a grant of each kind, on a real daemon."""

import json
import signal
import sys

from agentteamsd.disk.state import ProjectState
from tests.runner.seats import seat
from tests.support import SWITCH

BRIEF = {
    **SWITCH,
    "mcp_grants": {
        "coder": {"tools": ["write_file", "delete_file", "run_command", "request_status"]},
        "scribe": {"tools": ["write_file", "delete_file"], "approval": "direct"},
    },
    "agent_policies": {
        "coder": {"write_scopes": ["src/"]},
        "scribe": {"write_scopes": ["docs/"]},
        "reviewer": {"write_scopes": ["src/"]},
    },
    "protected_paths": ["src/gen"],
    "protected_read_paths": ["private", "src/*.secret"],
}


class Team:
    brief = BRIEF

    def __init__(self, project):
        self.project, self.root, self.home = project, project.root, project.daemon.home
        self.books = ProjectState(self.home, str(self.root)).folder / "runner"
        self.rpc = project.call
        project.team().agent("scribe")
        project.write("src/app.py", "old\n")
        self.sync()

    def sync(self, approve=True, **keys):
        """Applies BRIEF with these keys replaced."""
        self.project.brief(**BRIEF | keys)
        result = self.rpc("sync")
        if approve and result["held"]:
            result = self.rpc("sync", approve=result["held"]["digest"])
        assert result["ok"] is approve, result

    def seat(self, agent, *arguments, python=sys.executable, **environment):
        environment = self.project.daemon.env | environment
        return seat(python, self.root, agent, arguments, environment)

    def actions(self):
        rows = (self.books / "ledger.jsonl").read_text().splitlines()
        return [json.loads(row)["action"] for row in rows]

    def kill(self):
        self.project.daemon.stop(signal.SIGKILL)
