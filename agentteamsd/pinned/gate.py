"""Claude Code's PreToolUse hook: a subagent may read, search, plan and ask the runner. No more.

Installed by agentteams and checked against its hash at every start: an edited copy does not run.
"""

from __future__ import annotations

import json
import sys

READ_AND_SEARCH = {"Read", "Grep", "Glob", "ToolSearch"}
TODO = {"TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TodoWrite"}
RUNNER = "mcp__agentteams_runner"
BLOCK = 2  # the host lets a call through on any other exit status


def objection(event: bytes) -> str | None:
    try:
        call = json.loads(event.decode(errors="replace"))
        tool = call["tool_name"]
        server = tool.rpartition("__")[0]
    except Exception:
        return "The write policy's gate could not read the host's request, so it refuses the call."
    if "agent_id" not in call or tool in READ_AND_SEARCH or tool in TODO or server == RUNNER:
        return None
    return (
        f"{tool} is refused: in this project only the orchestrator writes, runs or delegates. "
        "Use your agentteams_runner tools if you have them; otherwise say in your answer "
        "what should be done."
    )


if __name__ == "__main__":
    reason = objection(sys.stdin.buffer.read())
    if reason:
        print(reason, file=sys.stderr)
        sys.exit(BLOCK)
