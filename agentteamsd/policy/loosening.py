"""Tells a change that is provably tighter from one that must wait for a person."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from agentteamsd.model.agent import Framework, Scope
from agentteamsd.model.brief import DEFAULT_PYTHON, AgentPolicy, Brief, Confinement, Grant, SyncSpec
from agentteamsd.model.paths import join, within
from agentteamsd.model.power import Power
from agentteamsd.policy.grants import ORCHESTRATOR_SERVER, RESERVED
from agentteamsd.policy.resolve import ENFORCING

T = TypeVar("T")
_PROFILES = (None, "cooperative", "confined", "exclusive")
# Under the switch, the audit lets nothing but our own servers have these names.
_OUR_LAUNCHES = {f"server {name}" for name in RESERVED}
_TIGHTEST_SETTINGS = {("sandbox_mode", '"read-only"')}


def tightest(approved: Brief, wanted: Brief) -> Brief:
    """`wanted`, less whatever in it loosens `approved`. Equal to `wanted` if nothing does."""
    # A brief approved by an import may have had no `sync`; a plain one adds no power.
    plain_sync = wanted.sync and replace(wanted.sync, overrides={}, python=DEFAULT_PYTHON)
    sync = approved.sync or plain_sync
    profile = max(wanted.privilege_profile, approved.privilege_profile, key=_PROFILES.index)
    shared_roots = _both(approved.coordination_write_roots, wanted.coordination_write_roots)
    return Brief(
        sync=sync,
        write_policy=approved.write_policy,
        write_policy_frameworks=_frameworks(approved, wanted, sync),
        privilege_profile=profile,
        goose_tool_scoping=approved.goose_tool_scoping,
        workspace_write_roots=_roots(approved.workspace_write_roots, wanted.workspace_write_roots),
        coordination_write_roots=shared_roots,
        protected_read_paths=_either(approved.protected_read_paths, wanted.protected_read_paths),
        protected_paths=_either(approved.protected_paths, wanted.protected_paths),
        mcp_grants=_by_slug(approved.mcp_grants, wanted.mcp_grants, _grant),
        agent_policies=_by_slug(approved.agent_policies, wanted.agent_policies, _policy),
        # Even a new gate is not provably tighter: it starts a program.
        proposal_gates=approved.proposal_gates,
        confined_programs=_by_slug(approved.confined_programs, wanted.confined_programs, _programs),
    )


def differences(old: Brief, new: Brief) -> list[str]:
    """Each changed setting, for a person to read."""

    def changed(name: str, before: Any, after: Any) -> list[str]:
        if before == after:
            return []
        if isinstance(before, dict) and isinstance(after, dict):
            keys = dict.fromkeys([*before, *after])
            return [c for k in keys for c in changed(f"{name}.{k}", before.get(k), after.get(k))]
        return [f"{name}: {_shown(before)} -> {_shown(after)}"]

    return [
        change
        for key in Brief.__struct_fields__
        for change in changed(key, *(msgspec.to_builtins(getattr(b, key)) for b in (old, new)))
    ]


def new_launches(old: Power | None, new: Power, *, switch: bool) -> list[str]:
    """The hooks and MCP servers that `new` adds or changes."""
    before = old.launches if old else {}
    return [
        f"{'changes' if name in before else 'adds'} {name}: {definition}"
        for name, definition in new.launches.items()
        if before.get(name) != definition and not (switch and name in _OUR_LAUNCHES)
    ]


def new_capabilities(old: Power | None, new: Power | None) -> list[str]:
    """What the orchestrator gains. Without one, the top-level conversation holds every tool."""
    before, after = (power.settings if power else {} for power in (old, new))
    changed = [
        f"changes {key}: {before.get(key, 'unset')} -> {after.get(key, 'unset')}"
        for key in sorted(before.keys() | after.keys())
        if before.get(key) != after.get(key) and (key, after.get(key)) not in _TIGHTEST_SETTINGS
    ]
    gained = _new_tools(old, new) or _new_scopes(old, new)
    return gained + changed + (new_launches(old, new, switch=True) if new else [])


def _new_tools(old: Power | None, new: Power | None) -> list[str]:
    had, has = (power.tools if power else None for power in (old, new))
    was_denied, denied = (power.denied if power else frozenset[str]() for power in (old, new))
    if has is None:
        if had is not None:
            return ["gains every tool"]
        tools = was_denied - denied
    else:
        tools = (has - denied) & was_denied if had is None else has - denied - (had - was_denied)
    added = sorted(tools - {f"mcp__{ORCHESTRATOR_SERVER}"})
    return [f"gains the tools {', '.join(added)}"] if added else []


def _new_scopes(old: Power | None, new: Power | None) -> list[str]:
    """A Codex file lists no tools, but the launcher goes by the scopes that it declares."""
    had, has = (power.scopes if power else frozenset(Scope) for power in (old, new))
    return [f"gains the scopes {', '.join(sorted(has - had))}"] if has - had else []


def _shown(value: object) -> str:
    return "unset" if value is None else msgspec.json.encode(value).decode()


def _both(old: tuple[T, ...], new: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(each for each in new if each in old)


def _either(old: tuple[T, ...], new: tuple[T, ...]) -> tuple[T, ...]:
    return new + tuple(each for each in old if each not in new)


def _frameworks(approved: Brief, wanted: Brief, sync: SyncSpec | None) -> Any:
    """Judged by the targets of `sync`, the one in force: the wanted ones may be held."""
    old: tuple[str, ...] | None = approved.write_policy_frameworks
    new, targets = wanted.write_policy_frameworks, sync.targets if sync else ENFORCING
    if new is None:  # every target, which is refused unless each of them can enforce the policy
        return None if wanted.switch_on and set(targets) <= set(ENFORCING) else old
    if old is None:
        imported = () if approved.sync else (Framework.CLAUDE,)
        old = tuple(each.value for each in ENFORCING if each in (*targets, *imported))
    return _either(old, new)


def _roots(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...]:
    inside = all(any(within(join(root), join(outer)) for outer in old) for root in new)
    return new if inside else old


def _by_slug(
    old: Mapping[str, T], new: Mapping[str, T], meet: Callable[[T, T], T | None]
) -> dict[str, T]:
    met = {slug: meet(old[slug], value) for slug, value in new.items() if slug in old}
    return {slug: value for slug, value in met.items() if value is not None}


def _grant(old: Grant, new: Grant) -> Grant | None:
    tools = _both(old.tools, new.tools)
    return Grant(tools, new.approval if old.approval == "direct" else "staged") if tools else None


def _policy(old: AgentPolicy, new: AgentPolicy) -> AgentPolicy:
    return AgentPolicy(_both(old.write_scopes, new.write_scopes), _both(old.commands, new.commands))


def _programs(old: Confinement, new: Confinement) -> Confinement | None:
    programs = _both(old.exec, new.exec)
    return Confinement(programs, _both(old.write, new.write)) if programs else None
