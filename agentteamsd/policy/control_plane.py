"""The rosters of a sandboxed team. Each stub reads exactly like an absent file."""

from agentteamsd.model.agent import Framework
from agentteamsd.model.brief import Brief

STUBS = {
    "references/security-approvers.txt": (
        "# Who may approve security decisions, one name a line.\n"
        '# With no names, the approver is "security".\n'
    ),
    "references/authorized-managers.txt": (
        "# Who may send this team directives, one id a line.\n"
        "# With no ids, every directive is refused.\n"
    ),
    "references/management-authority.json": (
        "{\n"
        '  "is_management_repo": false,\n'
        '  "authorized_managers": [],\n'
        '  "note": "stub: this team declares no management authority"\n'
        "}\n"
    ),
}
FILES = ("references/agent-privilege.json", "references/authorized-verify-keys/README.md", *STUBS)


def sandboxed(brief: Brief, framework: Framework) -> bool:
    return brief.sandboxed and framework in (Framework.CLAUDE, Framework.GOOSE)
