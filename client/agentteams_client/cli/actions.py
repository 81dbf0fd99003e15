"""What each command does. Every action returns the exit status."""

from __future__ import annotations

import os
import sys

from agentteams_client.cli import views
from agentteams_client.cli.findings import show_findings
from agentteams_client.cli.grammar import Invocation, UsageError
from agentteams_client.cli.terminal import Terminal, is_interactive
from agentteams_client.errors import ClientError
from agentteams_client.rendezvous import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    View = Callable[[Invocation, Any], None]


def rpc(method: str, view: View) -> Callable[[Invocation], int]:
    """The action of a command whose options are just its method's params."""
    return lambda run: _report(run, view, _call(run, method, project=run.project, **run.params))


def _call(run: Invocation, method: str, **params: Any) -> Any:
    if not is_interactive(sys.stderr):
        return run.client.call(method, **params)
    from agentteams_client.cli.progress import spinner

    with spinner(f"agentteams {run.command.name}"):
        return run.client.call(method, **params)


def _report(run: Invocation, view: View, result: Any) -> int:
    if run.json:
        run.out.json(result)
    else:
        view(run, result)
    return 1 if isinstance(result, dict) and result.get("ok") is False else 0


def _one_project_or_all(run: Invocation) -> str | None:
    return None if run.params.get("all") else run.found_project


def status(run: Invocation) -> int:
    return _report(run, views.status, _call(run, "status", project=_one_project_or_all(run)))


def sync(run: Invocation) -> int:
    if run.params.get("check") and not (run.json or run.out.verbose):
        run.params["terse"] = True  # for a large team, reading the whole result takes the longest
    return rpc("sync", views.sync)(run)


def events(run: Invocation) -> int:
    from agentteams_client.cli.events import show_event

    with run.client.subscribe(_one_project_or_all(run)) as subscription:
        if run.json:
            run.out.json(subscription.snapshot, indent=None)
        else:
            views.status(run, subscription.snapshot)
        run.out.stream.flush()
        for event in subscription:
            if run.json:
                run.out.json(event, indent=None)
            else:
                show_event(run, event)
            run.out.stream.flush()
    return 0


def audit(run: Invocation) -> int:
    as_sarif = run.params.pop("sarif", False)
    if as_sarif and run.json:
        raise UsageError("Choose one of --sarif and --json.", "audit")
    return rpc("audit", views.sarif if as_sarif else views.audit)(run)


def preview(run: Invocation) -> int:
    path = os.path.join(run.project, run.params["path"])
    try:
        with open(path, encoding="utf-8", newline="") as file:
            text = file.read()
    except UnicodeDecodeError:
        raise ClientError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    result = _call(run, "preview", project=run.project, text=text, **run.params)
    _report(run, views.preview, result)
    return int(any(finding["severity"] == "error" for finding in result["findings"]))


def launch(run: Invocation) -> int:
    import shutil
    import signal

    host = run.params["host"]
    program = shutil.which(host)
    if program is None:
        raise ClientError(f"`{host}` is not on your PATH. Install it, or add its folder to PATH.")
    told = ("HOME", "PATH", "TMPDIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME")
    environment = {name: os.environ[name] for name in told if name in os.environ}
    params = {"program": os.path.abspath(program), "environment": environment, **run.params}
    plan = _call(run, "launch", project=run.project, **params)
    if run.json:
        run.out.json(plan)
        return 0
    show_findings(Terminal(sys.stderr, verbose=run.out.verbose), plan["findings"])
    run.client.close()
    os.chdir(plan["cwd"])
    # Python ignores these two, and the host would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    environment = {**os.environ, "PWD": plan["cwd"], **plan["env"]}
    return os.execvpe(plan["argv"][0], plan["argv"], environment)


def lsp(run: Invocation) -> int:
    from agentteams_client.lsp.server import serve

    serve(run.client)
    return 0


def schema(run: Invocation) -> int:
    run.out.json(run.client.schema())
    return 0


def discover(run: Invocation) -> int:
    run.out.json(run.client.discover())
    return 0


def completion(run: Invocation) -> int:
    from agentteams_client.cli.completion import SCRIPTS, candidates

    words = run.params["words"]
    for line in candidates(words) if words else SCRIPTS[run.params["shell"]].splitlines():
        run.out.line(line)
    return 0


def version(run: Invocation) -> int:
    return _report(run, views.version, {"version": VERSION})


def explain(run: Invocation) -> int:
    from agentteams_client.cli.help import show_help

    show_help(run.out, run.params["topic"])
    return 0


def daemon_start(run: Invocation) -> int:
    return _report(run, views.daemon, run.client.start_daemon())


def daemon_status(run: Invocation) -> int:
    return _report(run, views.daemon, run.client.daemon_status())


def daemon_stop(run: Invocation) -> int:
    return _report(run, views.daemon_stop, {"stopped": run.client.stop_daemon()})


def daemon_install(run: Invocation) -> int:
    from agentteams_client.systemd import install

    written = install(run.client.home, overwrite=run.params.get("overwrite", False))
    return _report(run, views.daemon_install, {"written": written})
