"""The words after `launch codex --`: which would undo the policy, and which choose a model."""

from collections.abc import Iterator, Sequence

from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.model.value import Value
from agentteamsd.policy.codex_wiring import CODEX_ENTRIES, LAUNCHERS_TABLES

_SHORT = {
    "-a": "--ask-for-approval",
    "-c": "--config",
    "-C": "--cd",
    "-i": "--image",
    "-m": "--model",
    "-o": "--output-last-message",
    "-p": "--profile",
    "-s": "--sandbox",
}
_TAKES_A_VALUE = {*_SHORT.values(), "--enable", "--disable", "--local-provider"}
_COMMAND = "command"

_SANDBOX = "changes the sandbox that keeps the brief and the sources read-only"
_SPAWNING = "could let Codex spawn agents that write"
_ELSEWHERE = "runs the session where the launcher's settings do not reach"
_OWN = "replaces the launcher's own settings"

_REFUSED = {
    **dict.fromkeys(("--sandbox", "--add-dir", "--approve-for-me", "--yolo"), _SANDBOX),
    **dict.fromkeys(("--full-auto", "--dangerously-bypass-approvals-and-sandbox"), _SANDBOX),
    **dict.fromkeys(("--cd", "--worktree", "--remote", "--cloud"), _ELSEWHERE),
}
_OTHER_SERVERS = ("agents", "app-server", "cloud", "exec-server", "queue", "remote-control")
_HELD_KEYS = {
    **dict.fromkeys((".".join(keys) for keys in LAUNCHERS_TABLES), _OWN),
    **dict.fromkeys((".".join(entry.keys) for entry in CODEX_ENTRIES), _SPAWNING),
    **dict.fromkeys(("default_permissions", "sandbox_mode", "approval_policy"), _SANDBOX),
    "developer_instructions": _OWN,
}


class Choices(Value, frozen=True, omit_defaults=True):
    """What the user's arguments say of the settings that delegates share."""

    user_config: bool = True
    profile: str | None = None
    overrides: tuple[str, ...] = ()  # each one `key=value`
    provider_flags: tuple[str, ...] = ()


def choices_in(arguments: Sequence[str]) -> Choices:
    """Refuses an argument that would undo the policy."""
    options = list(_options(arguments))
    for name, value in options:
        if harm := _harm(name, value):
            shown = value if name == _COMMAND else f"{name} {value.partition('=')[0]}".strip()
            fix = "Leave it out. To work without the write policy, start `codex` yourself."
            raise Refusal(Reason.POLICY, error("launch-argument", "", f"`{shown}` {harm}.", fix))
    last = dict(options)
    return Choices(
        user_config="--ignore-user-config" not in last,
        profile=last.get("--profile"),
        overrides=tuple(value for name, value in options if name == "--config"),
        provider_flags=tuple(
            f"{name}={value}" if value else name
            for name, value in last.items()
            if name in ("--oss", "--local-provider")
        ),
    )


def _options(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each option by its long name, however it was spelled, and the first word that is none."""
    words, commanded = iter(arguments), False
    for word in words:
        if word == "--":
            return
        if word.startswith("--"):
            name, _, value = word.partition("=")
        elif word[:2] in _SHORT:
            name, value = _SHORT[word[:2]], word[2:].removeprefix("=")
        else:
            if not commanded:
                yield _COMMAND, word
            commanded = True
            continue
        yield name, value or (next(words, "") if name in _TAKES_A_VALUE else "")


def _harm(name: str, value: str) -> str | None:
    if name == _COMMAND:
        return _ELSEWHERE if value in _OTHER_SERVERS else None
    if name == "--ask-for-approval":
        return None if value == "never" else _SANDBOX
    if name in ("--config", "--enable"):
        key = f"features.{value}" if name == "--enable" else value.partition("=")[0].strip()
        for held, harm in _HELD_KEYS.items():
            if f"{key}.".startswith(f"{held}.") or held.startswith(f"{key}."):
                return harm
    return _REFUSED.get(name)
