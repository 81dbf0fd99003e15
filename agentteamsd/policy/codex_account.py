"""The user's model, provider and login, for a delegate that reads none of the user's settings."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from agentteamsd.model.value import Value
from agentteamsd.policy.wiring import value_at

Settings = dict[str, Any]

# None of these gives an agent a tool.
MODEL_KEYS = (
    *("model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity"),
    *("model_context_window", "model_auto_compact_token_limit", "tool_output_token_limit"),
    "service_tier",
)
_SHARED_KEYS = (
    *MODEL_KEYS,
    *("model_provider", "oss_provider", "openai_base_url", "chatgpt_base_url"),
    *("cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id"),
    *("analytics", "feedback", "project_doc_max_bytes", "project_doc_fallback_filenames"),
)
_SHARED_FEATURES = ("secret_auth_storage", "respect_system_proxy")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
# Codex starts an MCP server with little more than HOME and PATH, and whatever it is told to add.
_LOGIN_VARIABLES = (
    *("CODEX_HOME", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_CA_CERTIFICATE"),
    *("CODEX_OSS_BASE_URL", "CODEX_OSS_PORT", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"),
    *("AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_BEARER_TOKEN_BEDROCK"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),  # the way to the keyring
    *_PROXIES,
    *map(str.lower, _PROXIES),
)
_SECRET = "AGENTTEAMS_PROVIDER_SECRET"


class Account(Value, frozen=True):
    settings: Settings  # fit for a command line, which other users can read
    secrets: dict[str, str]  # environment variables that `settings` refers to
    variables: tuple[str, ...]  # those to take from the user's environment


def layered(layers: Iterable[Mapping[str, Any]]) -> Settings:
    """As Codex merges settings: a later layer wins, and tables merge key by key."""
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = layered([merged[key], value]) if both_tables else value
    return merged


def override_layer(override: str) -> Settings:
    """One `-c key=value`. Codex takes a value that is not TOML as text."""
    dotted, _, text = (part.strip() for part in override.partition("="))
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text.strip("\"'")
    *parents, last = dotted.split(".")
    layer = {last: value}
    for key in reversed(parents):
        layer = {key: layer}
    return layer


def table_at(settings: Mapping[str, Any], *keys: str) -> Settings:
    found = value_at(settings, keys)
    return found if isinstance(found, dict) else {}


def picked(settings: Mapping[str, Any], keys: Iterable[str]) -> Settings:
    return {key: settings[key] for key in keys if key in settings}


def account_in(user: Settings) -> Account:
    settings = picked(user, _SHARED_KEYS)
    settings["features"] = picked(table_at(user, "features"), _SHARED_FEATURES)
    name = str(user.get("model_provider"))
    provider = dict(table_at(user, "model_providers", name))
    headers = dict(table_at(provider, "env_http_headers"))
    named = [each for each in (provider.get("env_key"), *headers.values()) if isinstance(each, str)]

    secrets = {}
    token = provider.pop("experimental_bearer_token", None)
    if token and "env_key" not in provider:
        provider["env_key"], secrets[_SECRET] = _SECRET, str(token)
    for number, (header, value) in enumerate(table_at(provider, "http_headers").items()):
        if header not in headers:
            headers[header] = f"{_SECRET}_{number}"
            secrets[headers[header]] = str(value)
    provider.pop("http_headers", None)
    if headers:
        provider["env_http_headers"] = headers
    if provider:
        settings["model_providers"] = {name: provider}
    return Account(settings, secrets, tuple(dict.fromkeys([*named, *_LOGIN_VARIABLES])))
