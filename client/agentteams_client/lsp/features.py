"""Each editor feature, as a function of a buffer and its preview."""

import re
import string

from lsprotocol import types as lsp

from agentteams_client.lsp.buffer import Buffer
from agentteams_client.shapes import AuditedAgent, PreviewResult, RangedFinding

SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "notice": lsp.DiagnosticSeverity.Information,
}
HEADER_KEY = re.compile(r"([\w-]+) *:")
MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>&|~]")
NAME_CHARACTERS = string.ascii_letters + string.digits + "_-/."


def diagnostic(buffer: Buffer, finding: RangedFinding) -> lsp.Diagnostic:
    start, end = finding["range"]["start"], finding["range"]["end"]
    return lsp.Diagnostic(
        range=lsp.Range(
            buffer.position(start["line"], start["character"]),
            buffer.position(end["line"], end["character"]),
        ),
        message=f"{finding['message']}\n{finding['fix']}".strip(),
        severity=SEVERITIES[finding["severity"]],
        code=finding["code"],
        source="agentteams",
    )


def quick_fixes(buffer: Buffer, preview: PreviewResult, lines: range) -> list[lsp.CodeAction]:
    actions = {}  # several targets can ask for the same edit
    for finding in preview["findings"]:
        edit, start = finding["edit"], finding["range"]["start"]
        if edit is None or start["line"] not in lines:
            continue
        text = buffer.line(start["line"])
        at_range = text.startswith(edit["old"], start["character"])
        column = start["character"] if at_range else text.find(edit["old"])
        if column < 0:
            continue
        span = buffer.span(start["line"], column, column + len(edit["old"]))
        actions[start["line"], column, edit["new"]] = lsp.CodeAction(
            title=edit["title"],
            kind=lsp.CodeActionKind.QuickFix,
            diagnostics=[diagnostic(buffer, finding)],
            edit=lsp.WorkspaceEdit(changes={buffer.uri: [lsp.TextEdit(span, edit["new"])]}),
        )
    return list(actions.values())


def hover(preview: PreviewResult) -> lsp.Hover | None:
    parts = [f"Generated from {_literal(preview['source'])}."] if preview["source"] else []
    parts += [_power(rendition["agent"]) for rendition in preview["rendered"].values()]
    if not parts:
        return None
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, "\n\n".join(parts)))


def _power(agent: AuditedAgent) -> str:
    verdict = "can write" if agent["can_write"] else "cannot write"
    if not agent["enforced"]:
        verdict += " as declared, but the host does not enforce that"
    facts = [
        f"scopes: {', '.join(agent['scopes']) or 'none'}",
        f"granted: {', '.join(agent['granted'])}" if agent["granted"] else "",
        agent["note"],
    ]
    listed = "".join(f"\n- {_literal(fact)}" for fact in facts if fact)
    return f"**{agent['framework']}**: {verdict}{listed}"


def _literal(text: str) -> str:
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))


def completions(
    buffer: Buffer, preview: PreviewResult, cursor: lsp.Position
) -> list[lsp.CompletionItem]:
    before = buffer.before(cursor)
    lead = before.rstrip(NAME_CHARACTERS)
    if preview["kind"] == "brief":
        if lead.removesuffix('"').rstrip()[-1:] not in ("", "{", ","):
            return []
        quote, kind = "" if lead.endswith('"') else '"', lsp.CompletionItemKind.Property
    elif _in_tool_list([*buffer.lines[: cursor.line], before]):
        quote, kind = "", lsp.CompletionItemKind.Value
    else:
        return []
    typed = buffer.span(cursor.line, len(lead), len(before))
    return [
        lsp.CompletionItem(
            label=each["label"],
            detail=each["detail"],
            kind=kind,
            text_edit=lsp.TextEdit(typed, f"{quote}{each['label']}{quote}"),
        )
        for each in preview["completions"]
    ]


def _in_tool_list(lines: list[str]) -> bool:
    """Whether these lines end inside the header, in the value of a key such as `tools`."""
    if any(line.rstrip() == "---" for line in lines[1:]):
        return False
    key = next(filter(None, map(HEADER_KEY.match, reversed(lines))), None)
    return key is not None and key[1].lower().endswith("tools")
