"""The command that starts Claude Code with the policy above the user's personal settings."""

import json
from typing import Any

from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model import requests
from agentteamsd.model.agent import ORCHESTRATOR, Framework
from agentteamsd.model.results import Launch
from agentteamsd.planning.approval import Approval
from agentteamsd.planning.plan import Target
from agentteamsd.planning.settings import merged
from agentteamsd.planning.shared import guarded_inputs
from agentteamsd.policy.claude_wiring import SETTINGS, claude_entries
from agentteamsd.policy.wiring import setting
from agentteamsd.service.project import Project


def claude_command(project: Project, approval: Approval, params: requests.Launch) -> Launch:
    host = HOSTS[Framework.CLAUDE]
    target = Target(host, host.folder, approval.brief, approval.brief_path)
    led = ORCHESTRATOR in approval.powers.get(Framework.CLAUDE, {})
    inputs = guarded_inputs(project.snapshot(), target, None)
    entries = claude_entries(
        approval.brief, switch=True, inputs=inputs, orchestrator=led, machine=project.machine
    )
    file, _ = merged(SETTINGS, None, [*entries, setting("disableAllHooks", False)], ())
    assert file
    settings: dict[str, Any] = json.loads(file.content)
    agent = ["--agent", ORCHESTRATOR] if led else []
    argv = [params.program, *agent, "--settings", json.dumps(settings), *params.args]
    return Launch(argv, project.path, {}, [])
