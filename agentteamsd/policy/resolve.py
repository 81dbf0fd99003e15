"""Is the switch on for a framework? Every command asks here, so all of them agree."""

from typing import Any

import msgspec

from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import SWITCH, Brief
from agentteamsd.model.finding import Finding, Reason, Refusal, error
from agentteamsd.model.results import Resolution

ENFORCING = (Framework.CLAUDE, Framework.CODEX)
_LEAVE_OUT = (
    'List only "claude" or "codex" in "write_policy_frameworks"; the rest run unrestricted.'
)


def goose_cannot_enforce(path: str) -> Finding:
    message = (
        f'Goose cannot enforce "{SWITCH}": its delegates inherit the orchestrator\'s write tools.'
    )
    return error("policy-unenforceable", path, message, _LEAVE_OUT)


def resolve(brief: Brief, framework: Framework, path: str) -> Resolution:
    if not brief.switch_on:
        return Resolution(False, {}, f'"write_policy" is not "{SWITCH}".')
    if not brief.covers(framework):
        return Resolution(False, {}, f'"write_policy_frameworks" leaves out "{framework}".')
    if obstacle := _obstacle(brief, framework, path):
        raise Refusal(Reason.POLICY, obstacle)
    fields: dict[str, Any] = {"write_policy": SWITCH}
    if brief.mcp_grants:
        fields["mcp_grants"] = msgspec.to_builtins(brief.mcp_grants)
    reason = f'"write_policy" is "{SWITCH}" and the profile is "{brief.privilege_profile}".'
    if framework is Framework.CODEX:
        reason += " Codex holds it only through `agentteams launch codex`."
    return Resolution(True, fields, reason)


def _obstacle(brief: Brief, framework: Framework, path: str) -> Finding | None:
    if brief.goose_tool_scoping == "legacy":
        message = '"goose_tool_scoping": "legacy" gives a shell to agents that only read.'
        return error("policy-legacy-scoping", path, message, 'Remove the key, or write "grant".')
    if framework is Framework.GOOSE:
        return goose_cannot_enforce(path)
    if framework not in ENFORCING:
        message = f'"{SWITCH}" cannot be enforced on {framework}, only on claude and codex.'
        return error("policy-unenforceable", path, message, _LEAVE_OUT)
    if not brief.sandboxed:
        given = f'"{brief.privilege_profile}"' if brief.privilege_profile else "not set"
        message = f'"{SWITCH}" needs a sandbox, but "privilege_profile" is {given}.'
        fix = 'Set "privilege_profile" to "confined" or "exclusive".'
        return error("policy-needs-profile", path, message, fix)
    return None
