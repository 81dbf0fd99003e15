"""The daemon's events, for a person."""

import os
import time

from agentteams_client.cli.findings import show_findings
from agentteams_client.cli.grammar import Invocation
from agentteams_client.cli.terminal import count
from agentteams_client.cli.views import show_held, show_paths
from agentteams_client.shapes import Event


def show_event(run: Invocation, event: Event) -> None:
    out, data = run.out, event["data"]

    def announce(text: str) -> None:
        project = os.path.basename(event["project"])
        out.line(("dim", time.strftime("%H:%M:%S ")), ("bold", project), f": {text}")

    match event["kind"]:
        case "rendered":
            for framework, team in data["teams"].items():
                announce(f"rendered {framework}")
                show_paths(out, ("green", "wrote"), team["written"])
                show_paths(out, ("red", "removed"), team["removed"])
        case "findings":
            announce(count(len(data["findings"]), "problem") if data["findings"] else "no problems")
            show_findings(out, data["findings"])
        case "held":
            announce("a change is held" if data["held"] else "nothing is held")
            if data["held"]:
                show_held(run, data["held"], event["project"])
        case "conflict":
            announce("files are in conflict" if data["conflicts"] else "no conflicts")
            show_paths(out, ("yellow", "conflict"), data["conflicts"])
        case "staged":
            announce(f"{data['status']} {data['sid']} ({data['agent']}: {data['path']})")
        case "progress" if out.verbose:
            announce(" ".join(filter(None, (data["stage"], data.get("framework")))))
