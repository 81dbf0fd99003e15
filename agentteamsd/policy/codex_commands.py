"""The switches that hold the policy on Codex: the orchestrator's, and each delegate's."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from agentteamsd.model.agent import ORCHESTRATOR, Ability, Agent, McpServer
from agentteamsd.model.brief import Brief
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.model.limits import KIB
from agentteamsd.policy import section_text
from agentteamsd.policy.codex_account import MODEL_KEYS, Settings, layered, picked, table_at
from agentteamsd.policy.codex_wiring import PROFILE
from agentteamsd.policy.grants import RESERVED
from agentteamsd.policy.wiring import Machine

Access = Mapping[str, Literal["deny", "read", "write"]]  # by absolute path

_CALL_SECONDS = 24 * 3600  # so that the runner's own limits are what ends a call
_ARGUMENT_BYTES = 128 * KIB  # Linux starts no program with an argument this long

_NO_SPAWNING = ("multi_agent_v2",)
# Each of these starts a program, or reaches a service, from outside the sandbox.
_NOT_FOR_DELEGATES = (
    *("apps", "plugins", "hooks", "shell_snapshot", "skill_mcp_dependency_install"),
    *("browser_use", "computer_use", "image_generation"),
)
# The user is still asked about their own tools and rules, but never to lift the sandbox.
_NO_ESCALATION = {
    "granular": {
        **dict.fromkeys(("sandbox_approval", "request_permissions", "skill_approval"), False),
        **dict.fromkeys(("rules", "mcp_elicitations"), True),
    }
}


def may(agent: Agent | None, *abilities: Ability) -> bool:
    """Whether it holds any of these. With no orchestrator, the conversation holds them all."""
    return not (agent and agent.tools and agent.tools.abilities.isdisjoint(abilities))


def may_write(orchestrator: Agent | None) -> bool:
    return may(orchestrator, Ability.CREATE, Ability.EDIT, Ability.EDIT_NOTEBOOK)


def orchestrator_in(team: Mapping[str, Agent]) -> Agent | None:
    found = team.get(ORCHESTRATOR)
    return found if found and found.is_named(ORCHESTRATOR) else None


def delegates_in(team: Mapping[str, Agent]) -> dict[str, Agent]:
    """Those whom the orchestrator's own file lets it call."""
    lead = orchestrator_in(team)
    if not may(lead, Ability.DELEGATE):
        return {}
    listed = team if lead is None or lead.delegates is None else set(lead.delegates)
    return {slug: agent for slug, agent in team.items() if slug in listed and slug != ORCHESTRATOR}


def server_table(server: McpServer, machine: Machine, variables: Sequence[str] = ()) -> Settings:
    """Codex starts it outside the sandbox."""
    table = {
        "command": server.command,
        "args": [*server.args, "--project", machine.root],
        "cwd": machine.root,
        "env": {"AGENTTEAMS_HOME": machine.home},
        "env_vars": list(variables),
        "required": True,
        "default_tools_approval_mode": "approve",
        "supports_parallel_tool_calls": True,
        "startup_timeout_sec": 60,
        "tool_timeout_sec": _CALL_SECONDS,
    }
    return {server.name: table}


def orchestrator_options(
    team: Mapping[str, Agent], brief: Brief, access: Access, server: Settings, user: Settings
) -> list[str]:
    lead = orchestrator_in(team)
    own = lead.native if lead else {}
    its_servers = {k: v for k, v in table_at(own, "mcp_servers").items() if k not in RESERVED}
    instructions = [
        user.get("developer_instructions"),
        lead.body if lead else _without_orchestrator(brief),
        _roster(delegates_in(team).values()),
    ]
    settings = {
        **picked(own, MODEL_KEYS),
        **_sandbox(":workspace" if may_write(lead) else ":read-only", access),
        **({} if may(lead, Ability.WEB_SEARCH, Ability.FETCH) else {"web_search": "disabled"}),
        "approval_policy": "never" if user.get("approval_policy") == "never" else _NO_ESCALATION,
        "mcp_servers": its_servers | server,
        "developer_instructions": "\n".join(str(part) for part in instructions if part),
    }
    # The shared background server would run the session with its own settings.
    return ["--no-daemon", *_options(settings, _NO_SPAWNING, lead.path if lead else "")]


def delegate_arguments(
    agent: Agent | None, root: str, access: Access, servers: Settings, shared: Settings
) -> list[str]:
    """The task goes to standard input. `agent` is None for a trial of the switches alone."""
    settings = {
        **_sandbox(":read-only", access),
        "approval_policy": "never",
        "web_search": "disabled",
        "notify": [],
        "shell_environment_policy": {"inherit": "core"},  # no API key
        "mcp_servers": servers,
        "developer_instructions": agent.body if agent else "",
    }
    own = picked(agent.native, MODEL_KEYS) if agent else {}
    disabled = (*_NO_SPAWNING, *_NOT_FOR_DELEGATES)
    return [
        *("exec", "--strict-config", "--ephemeral", "--skip-git-repo-check", "--color=never"),
        # With no user's settings no project is trusted, so the project's are not read either.
        *("--ignore-user-config", "--ignore-rules", f"--cd={root}"),
        *_options(layered([shared, own, settings]), disabled, agent.path if agent else ""),
    ]


def override(key: str, value: object) -> tuple[str, str]:
    return "-c", f"{key}={inline(value)}"


def inline(value: Any) -> str:
    """TOML on one line, which is what `-c` takes and tomli-w does not write."""
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{inline(key)}={inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(inline, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def _sandbox(base: str, access: Access) -> Settings:
    return {
        "agents": {"enabled": False},
        "default_permissions": PROFILE,
        "permissions": {PROFILE: {"extends": base, "filesystem": dict(access)}},
    }


def _options(settings: Settings, disabled: Iterable[str], path: str) -> Iterator[str]:
    for key, value in settings.items():
        option = override(key, value)
        if len(option[1].encode()) >= _ARGUMENT_BYTES:
            message = (
                f"The {key} of {path or 'this team'} would be over {_ARGUMENT_BYTES // KIB} KiB, "
                "the most that Codex can be given on its command line."
            )
            fix = "Move some of the text to a file that the agent reads."
            raise Refusal(Reason.LIMIT, error("too-large", path, message, fix))
        yield from option
    yield from (f"--disable={feature}" for feature in disabled)


def _without_orchestrator(brief: Brief) -> str:
    return section_text.orchestrator(
        runner=brief.needs_runner, grants=bool(brief.mcp_grants), delegate_tool=True
    )


def _roster(agents: Iterable[Agent]) -> str:
    rows = "".join(f"- `{agent.slug}`: {' '.join(agent.description.split())}\n" for agent in agents)
    return rows and f"## Agents that `delegate` runs\n\n{rows}"
