"""Findings for a person: the worst first, and repeats folded."""

from __future__ import annotations

from agentteams_client.cli.terminal import Terminal, count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from agentteams_client.shapes import Finding

STYLES = {"error": "red", "warning": "yellow", "notice": "cyan"}  # worst first
# How many findings with one code are shown. Each error needs its own mending, so more of those are.
SHOWN = {"error": 10, "warning": 3, "notice": 2}
SUBJECT_LENGTH = 60


def show_findings(out: Terminal, findings: Iterable[Finding], *, notices: bool = True) -> None:
    """Without `notices`, those are only counted."""
    groups = _groups(findings)
    counted = [] if notices or out.verbose else [g for g in groups if g[0]["severity"] == "notice"]
    for group in groups[: len(groups) - len(counted)]:
        shown = group if out.verbose else _sample(group)
        for finding, following in zip(shown, [*shown[1:], None], strict=True):
            _show(out, finding)
            if finding["fix"] and (following is None or following["fix"] != finding["fix"]):
                out.line(("dim", "  fix: "), finding["fix"])
        if hidden := len(group) - len(shown):
            files = count(len({finding["path"] for finding in group}), "file")
            more = f"  and {hidden:,} more like this; {files} in all (--verbose lists them)"
            out.line(("dim", more))
    if counted:
        out.line(("dim", f"{count(sum(map(len, counted)), 'notice')} (--verbose lists them)"))


def _groups(findings: Iterable[Finding]) -> list[list[Finding]]:
    """By severity and code. A fault in a source, which every target reports, appears once."""
    groups: dict[tuple[str, str], dict[object, Finding]] = {}
    for finding in findings:
        group = groups.setdefault((finding["severity"], finding["code"]), {})
        group.setdefault((finding["path"], finding["line"], _said(finding)), finding)
    order = sorted(groups, key=lambda key: list(STYLES).index(key[0]))
    return [list(groups[key].values()) for key in order]


def _sample(group: list[Finding]) -> list[Finding]:
    limit = SHOWN[group[0]["severity"]]
    if len(group) <= limit + 1:  # the line that hid one would take as much room
        return group
    if group[0]["severity"] == "error":
        return group[:limit]
    by_message: dict[str, Finding] = {}
    for finding in group:
        by_message.setdefault(_said(finding), finding)
    return list(by_message.values())[:limit]


def _said(finding: Finding) -> str:
    """The message, with the text at fault where the message leaves that to an editor's marks."""
    message, subject = finding["message"], finding["subject"]
    if not subject or subject in message:
        return message
    shown = subject if len(subject) <= SUBJECT_LENGTH else f"{subject[:SUBJECT_LENGTH]}..."
    return f"`{shown}`: {message}"


def _show(out: Terminal, finding: Finding) -> None:
    line = f":{finding['line']}" if finding["line"] else ""
    place = "" if finding["path"] == "." else finding["path"] + line
    out.line(
        ("bold", f"{place}: " if place else ""),
        (STYLES[finding["severity"]], f"{finding['severity']}: "),
        _said(finding),
        ("dim", f" [{finding['code']}]"),
    )
