"""Findings as SARIF 2.1.0, which code-scanning services read."""

import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from agentteams_client.rendezvous import VERSION
from agentteams_client.shapes import Finding

LEVELS = {"error": "error", "warning": "warning", "notice": "note"}
BASE = "PROJECT"


def sarif_log(project: str, findings: Sequence[Finding]) -> dict[str, Any]:
    rules = [{"id": code} for code in sorted({finding["code"] for finding in findings})]
    run = {
        "tool": {"driver": {"name": "agentteams", "version": VERSION, "rules": rules}},
        "originalUriBaseIds": {BASE: {"uri": f"file://{_uri(os.path.join(project, ''))}"}},
        "results": [_result(finding) for finding in findings],
    }
    return {"version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, Any]:
    path = finding["path"] or "."
    location: dict[str, Any] = {
        "artifactLocation": {"uri": f"file://{_uri(path)}"}
        if os.path.isabs(path)
        else {"uri": _uri(path), "uriBaseId": BASE}
    }
    if finding["line"]:
        location["region"] = {"startLine": finding["line"]}
    text = f"{finding['message']} {finding['fix']}".strip()
    return {
        "ruleId": finding["code"],
        "level": LEVELS[finding["severity"]],
        # In SARIF a single brace opens a placeholder.
        "message": {"text": text.replace("{", "{{").replace("}", "}}")},
        "locations": [{"physicalLocation": location}],
    }


def _uri(path: str) -> str:
    return quote(os.fsencode(path))
