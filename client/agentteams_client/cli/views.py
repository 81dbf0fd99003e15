"""Each method's result, for a person: what happened, then what to do next."""

from __future__ import annotations

import os

from agentteams_client.cli.findings import show_findings
from agentteams_client.cli.terminal import Terminal, count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from agentteams_client import shapes
    from agentteams_client.cli.grammar import Invocation
    from agentteams_client.cli.terminal import Span

PATHS_SHOWN = 8
SCOPE_COUNT = 7
STATES = {
    "ok": ("green", "watched, up to date"),
    "unwatched": ("dim", "not watched"),
    "paused": ("yellow", "paused"),
    "held": ("yellow", "a change is held"),
    "conflict": ("yellow", "in conflict"),
    "failing": ("red", "failing"),
}


def next_step(out: Terminal, command: str, purpose: str) -> None:
    out.line("Next: ", ("cyan", command), f"  {purpose}")


def show_paths(out: Terminal, label: Span, paths: Sequence[str]) -> None:
    shown = paths if out.verbose or len(paths) <= PATHS_SHOWN + 1 else paths[:PATHS_SHOWN]
    for path in shown:
        out.line("  ", label, " ", path)
    if hidden := len(paths) - len(shown):
        out.line("  ", label, ("dim", f" {hidden:,} more (--verbose lists them)"))


def show_held(run: Invocation, held: shapes.Held, project: str | None = None) -> None:
    # Never shortened: this is what the person approves.
    run.out.line(("yellow", "Held until you approve:"))
    for change in held["changes"]:
        run.out.line("  ", change)
    words = f"sync --approve {held['digest']}"
    if description := run.params.get("description"):
        from shlex import quote

        words += f" --description {quote(description)}"
    next_step(run.out, run.suggest(words, project), "applies exactly this")


def init(run: Invocation, result: shapes.InitResult) -> None:
    show_findings(run.out, result["findings"])
    run.out.line(
        ("bold", result["brief"]),
        f": {result['source']} ({result['framework']}) is rendered for ",
        ", ".join(result["targets"]) or "no host yet",
    )
    show_paths(run.out, ("green", "wrote"), result["written"])
    if not result["written"]:
        run.out.line("The brief was complete already, so nothing changed.")
    next_step(run.out, run.suggest("watch"), "renders the team now and after every save")


def resolve(run: Invocation, result: shapes.Resolution) -> None:
    import json

    state = ("green", "on") if result["enabled"] else ("yellow", "off")
    run.out.line("The write policy is ", state, f" for {run.params['framework']}.")
    run.out.line(result["reason"])
    fields = result["fields"].items()
    run.out.table([(key, json.dumps(value, ensure_ascii=False)) for key, value in fields], "  ")


def transfer(run: Invocation, team: shapes.TeamResult) -> None:
    _teams(run, {run.params["framework"]: team})
    if team["skipped"] and not run.params.keys() & {"overwrite", "preserve_existing"}:
        run.out.line("Skipped files are already there. --overwrite replaces them, after a backup.")


def undo(run: Invocation, team: shapes.TeamResult) -> None:
    _teams(run, {"undo": team})


def eject(run: Invocation, team: shapes.TeamResult) -> None:
    _teams(run, {"eject": team})


def sync(run: Invocation, result: shapes.SyncResult) -> None:
    teams = result["teams"].values()
    _teams(run, {str(name): team for name, team in result["teams"].items()})
    if result["held"]:
        show_held(run, result["held"])
    elif any(team["conflicts"] for team in teams):
        purpose = "replaces files in conflict, after a backup"
        next_step(run.out, run.suggest("sync --overwrite"), purpose)
    elif run.params.get("check") and any(team["written"] or team["removed"] for team in teams):
        next_step(run.out, run.suggest("sync"), "brings the targets up to date")
    elif not teams:
        run.out.line("No target was rendered.")


def watch(run: Invocation, result: shapes.SyncResult) -> None:
    sync(run, result)
    run.out.line(f"Watching {run.project}: save an agent or the brief, and the targets follow.")
    if result["ok"]:
        next_step(run.out, run.suggest("audit"), "shows who can write")


def unwatch(run: Invocation, result: shapes.ProjectStatus) -> None:
    run.out.line(f"Not watching {result['project']}. Its rendered files stay.")


def _teams(run: Invocation, teams: dict[str, shapes.TeamResult]) -> None:
    out = run.out
    wanted = bool(run.params.keys() & {"dry_run", "check", "bridge_check"})
    for team in teams.values():
        if team["diff"]:
            out.diff(team["diff"])
    # Notices tell how the files come out, which is no news when none changes or in a check.
    changed = any(team["written"] or team["removed"] for team in teams.values())
    findings = (finding for team in teams.values() for finding in team["findings"])
    show_findings(out, findings, notices=changed and not run.params.get("check"))
    for name, team in teams.items():
        out.line(("bold", name), ": ", _tally(team, wanted))
        show_paths(out, ("green", "would write" if wanted else "wrote"), team["written"])
        show_paths(out, ("red", "would remove" if wanted else "removed"), team["removed"])
        show_paths(out, ("yellow", "skipped"), team["skipped"])
        show_paths(out, ("yellow", "conflict"), team["conflicts"])
        if out.verbose:
            show_paths(out, ("dim", "backup"), team["backups"])
    if run.params.get("dry_run"):
        out.line("This was a dry run: nothing was written.")
    elif run.params.get("overwrite") and any(team["backups"] for team in teams.values()):
        out.line("What was replaced is kept: ", ("cyan", run.suggest("undo")), " brings it back.")


def _tally(team: shapes.TeamResult, wanted: bool) -> str:
    files = {
        "to write" if wanted else "written": team["written"],
        "to remove" if wanted else "removed": team["removed"],
        "skipped": team["skipped"],
        "in conflict": team["conflicts"],
    }
    parts = [f"{count(len(paths), 'file')} {fate}" for fate, paths in files.items() if paths]
    if parts and team["unchanged"]:
        parts.append(f"{len(team['unchanged']):,} unchanged")
    if not parts:
        current = team["ok"] and (wanted or team["unchanged"])
        parts.append("up to date" if current else "nothing changed")
    agents = f"{count(len(team['agents']), 'agent')}; " if team["agents"] else ""
    return agents + ", ".join(parts)


def status(run: Invocation, result: shapes.Status) -> None:
    out = run.out
    if not result["projects"]:
        out.line("No project is watched. In a project, run `agentteams watch`.")
    for project in result["projects"]:
        why = f" ({project['paused']})" if project["paused"] else ""
        out.line(("bold", project["project"]), ": ", STATES[project["state"]], why)
        if project["targets"]:
            out.line("  targets: ", ", ".join(project["targets"]))
        if project["uncovered"]:
            hosts = ", ".join(project["uncovered"])
            out.line("  ", ("yellow", "outside the write policy: "), hosts)
        show_paths(out, ("yellow", "conflict"), project["conflicts"])
        show_findings(out, project["findings"])
        if project["held"]:
            show_held(run, project["held"], project["project"])
        elif project["conflicts"]:
            command = run.suggest("sync --overwrite", project["project"])
            next_step(out, command, "replaces files in conflict, after a backup")
        elif not project["watched"] and os.path.isdir(project["project"]):
            next_step(out, run.suggest("watch", project["project"]), "keeps it rendered")


def audit(run: Invocation, result: shapes.AuditResult) -> None:
    out, agents = run.out, result["agents"]
    if agents or result["builtins"]:
        titles = ("AGENT", "HOST", "WRITES", "ENFORCED", "SCOPES", "NOTE")
        everyone = [*agents, *result["builtins"]]
        hosts = list(dict.fromkeys(agent["framework"] for agent in everyone))
        rows = map(_audit_row, sorted(everyone, key=lambda agent: hosts.index(agent["framework"])))
        out.table([[("bold", title) for title in titles], *rows])
        out.line()
    show_findings(out, result["findings"])
    if not agents and not result["findings"]:
        out.line(f"No agents were found in {run.params.get('dir', run.project)}.")
    for framework in dict.fromkeys(agent["framework"] for agent in agents):
        team = [agent for agent in agents if agent["framework"] == framework]
        writers = [agent["slug"] for agent in team if agent["can_write"]]
        names = f" ({', '.join(writers)})" if 0 < len(writers) <= 3 else ""
        summary = f"{len(writers):,} of {count(len(team), 'agent')} can write{names}"
        if loose := sum(not (agent["can_write"] or agent["enforced"]) for agent in team):
            summary += f"; the host does not enforce the limits of {loose:,} more"
        out.line(("bold", framework), f": {summary}")


def _audit_row(agent: shapes.AuditedAgent) -> list[Span]:
    granted = f"granted {', '.join(agent['granted'])}" if agent["granted"] else ""
    return [
        agent["slug"] if agent["path"] else ("dim", f"{agent['slug']} (built in)"),
        agent["framework"],
        ("yellow", "yes") if agent["can_write"] else ("green", "no"),
        "yes" if agent["enforced"] else ("red", "no"),
        "all" if len(agent["scopes"]) == SCOPE_COUNT else ",".join(agent["scopes"]) or "none",
        "; ".join(filter(None, (agent["note"], granted))),
    ]


def sarif(run: Invocation, result: shapes.AuditResult) -> None:
    from agentteams_client.cli.sarif import sarif_log

    run.out.json(sarif_log(run.project, result["findings"]))


def preflight(run: Invocation, result: shapes.PreflightResult) -> None:
    if result["probed"]:
        run.out.line("No write was denied.")
        show_paths(run.out, ("green", "probed"), result["probed"])
    elif folder := run.params.get("dir"):
        run.out.line(f"Nothing was probed: there is no folder {folder}.")
    else:
        run.out.line("Nothing was probed: no host has a folder of agents here yet.")


def preview(run: Invocation, result: shapes.PreviewResult) -> None:
    for framework, rendition in result["rendered"].items():
        run.out.line(("bold", f"==> {rendition['path']} ({framework})"))
        for line in rendition["text"].split("\n"):
            run.out.line(line)
    show_findings(run.out, result["findings"])
    if result["kind"] == "other":
        run.out.line("This is neither an agent file nor a brief.")
    elif not result["rendered"] and not result["findings"]:
        run.out.line("No findings.")


def staged_list(run: Invocation, result: shapes.StagedList) -> None:
    if not result["staged"]:
        run.out.line("No change is waiting.")
        return
    titles: list[Span] = [("bold", title) for title in ("SID", "AGENT", "KIND", "PATH", "WHY")]
    rows: list[list[Span]] = [
        [change["sid"], change["agent"], _verb(change), change["path"], change["rationale"]]
        for change in result["staged"]
    ]
    run.out.table([titles, *rows])
    next_step(run.out, run.suggest(f"staged show {result['staged'][0]['sid']}"), "shows its diff")


def staged_show(run: Invocation, change: shapes.StagedDiff) -> None:
    run.out.table(
        [
            (("bold", "agent"), change["agent"]),
            (("bold", _verb(change)), f"{change['path']} ({count(change['bytes'], 'byte')})"),
            (("bold", "why"), change["rationale"]),
            (("bold", "expires"), change["expires"]),
        ]
    )
    run.out.diff(change["diff"])
    if change["stale"]:
        purpose = "the file has changed since, so this cannot be applied"
        next_step(run.out, run.suggest(f"staged reject {change['sid']}"), purpose)
    else:
        next_step(run.out, run.suggest(f"staged apply {change['sid']}"), "or `staged reject`")


def _verb(change: shapes.StagedEntry) -> str:
    return "delete" if change["kind"] == "delete-proposal" else "write"


def staged_apply(run: Invocation, result: shapes.Receipt) -> None:
    run.out.line(f"Applied {result['agent']}'s change to {result['path']}.")


def staged_reject(run: Invocation, result: shapes.Rejected) -> None:
    run.out.line(f"Rejected {result['agent']}'s change to {result['path']}.")


def ledger(run: Invocation, result: shapes.Verdict) -> None:
    show_findings(run.out, result["findings"])
    verdict = ("green", "intact") if result["ok"] else ("red", "damaged")
    run.out.line("The ledger is ", verdict, f" ({count(result['rows'], 'row')}).")


def daemon(run: Invocation, result: shapes.DaemonStatus) -> None:
    run.out.line(f"agentteamsd {result['version']} is running as process {result['pid']}.")
    rows = [("socket", result["socket"]), ("log", result["log"])]
    run.out.table(rows + [("watching", project) for project in result["watching"]], "  ")


def daemon_stop(run: Invocation, result: dict[str, bool]) -> None:
    run.out.line("The daemon has stopped." if result["stopped"] else "The daemon is not running.")


def daemon_install(run: Invocation, result: dict[str, list[str]]) -> None:
    show_paths(run.out, ("green", "wrote"), result["written"])
    run.out.line("Next, hand the daemon over to systemd:")
    run.out.line(("cyan", "  agentteams daemon stop"))
    run.out.line(("cyan", "  systemctl --user daemon-reload"))
    run.out.line(("cyan", "  systemctl --user enable --now agentteamsd.service"))


def version(run: Invocation, result: dict[str, str]) -> None:
    run.out.line(f"agentteams {result['version']}")
