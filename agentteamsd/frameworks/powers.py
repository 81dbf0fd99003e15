"""What every `power` function shares: a tally of the ways in which one file can write."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from agentteamsd.frameworks import front_matter
from agentteamsd.frameworks.shapes import mapping_in
from agentteamsd.frameworks.vocabulary import WRITING_SCOPES, Tool
from agentteamsd.frameworks.yaml_load import Document, Malformed
from agentteamsd.model.agent import Scope
from agentteamsd.model.power import Power, Route

_KEY_CAUSES = {
    "hooks": "its hooks run commands",
    "skills": "a preloaded skill can run commands",
    "memory": "`memory` adds Write and Edit",
    "allowed-tools": "it sets `allowed-tools`, which is no limit on an agent",
    "capabilities": "it sets `capabilities`",
}
SAFE_PERMISSION_MODES = ("default", "plan")
canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str).encode


class Tally:
    def __init__(self, document: Document | None = None) -> None:
        self.values = document.values if document else {}
        self.lines = document.lines if document else {}
        self.scopes: set[Scope] = set()
        self.routes: list[Route] = []
        self.definitions: dict[str, list[Any]] = {}
        self.settings: dict[str, str] = {}

    def route(self, key: str, cause: str, subject: str = "", server: str | None = None) -> None:
        self.routes.append(Route(cause, subject or key, self.lines.get(key), server))

    def everything(self, key: str, cause: str) -> None:
        self.scopes.update(Scope)
        self.route(key, cause)

    def tool(
        self,
        name: str,
        tool: Tool | None,
        server: str | None,
        key: str = "tools",
        verb: str = "it lists",
    ) -> None:
        if server is not None:
            self.route(key, f"{verb} the MCP tool {name}", name, server)
        elif tool is None:
            self.route(key, f"{verb} the unknown tool {name}", name)
        elif tool.scope:
            self.scopes.add(tool.scope)
            if tool.scope in WRITING_SCOPES:
                self.route(key, f"{verb} the tool {name}", name)

    def server(self, key: str, name: str, definition: Any) -> None:
        self.definitions.setdefault(f"server {name}", []).append(definition)
        self.route(key, f"it starts the MCP server {name}", key, name)

    def server_map(self, key: str) -> None:
        for name, definition in mapping_in(self.values.get(key)).items():
            self.server(key, name, definition)

    def record(self, keys: Iterable[str]) -> None:
        self.settings |= {key: canonical(self.values[key]) for key in keys if key in self.values}

    def capability_keys(self) -> None:
        """The keys that give an agent more than its tool list says."""
        for key, cause in _KEY_CAUSES.items():
            if key in self.values:
                self.route(key, cause)
        if "hooks" in self.values:
            self.definitions["hooks"] = [self.values["hooks"]]
        if self.values.get("permissionMode", "default") not in SAFE_PERMISSION_MODES:
            self.route("permissionMode", "its `permissionMode` relaxes the host's checks")
        self.record(("permissionMode", *(key for key in _KEY_CAUSES if key != "hooks")))

    def power(
        self,
        name: str,
        tools: Iterable[str] | None,
        unloadable: str | None,
        *,
        denied: Iterable[str] = (),
        enforced: bool = True,
    ) -> Power:
        return Power(
            name=name,
            unloadable=unloadable,
            scopes=frozenset(self.scopes),
            tools=None if tools is None else frozenset(tools),
            denied=frozenset(denied),
            routes=tuple(self.routes),
            launches={
                label: canonical(found[0] if len(found) == 1 else found)
                for label, found in self.definitions.items()
            },
            settings=self.settings,
            enforced=enforced,
        )


def unreadable(name: str, fault: Malformed, *, enforced: bool = True) -> Power:
    """The host's parser may accept what ours does not, so assume the worst."""
    return Power(
        name=name,
        unloadable=fault.cause,
        scopes=frozenset(Scope),
        tools=None,
        routes=(Route("the file cannot be read, so no limit is certain", "header", fault.line),),
        enforced=enforced,
    )


def strict_header(text: str, known: Collection[str]) -> tuple[Document, str | None] | None:
    """A header, and why a host with a standard YAML parser would skip it. Raises `Malformed`."""
    if not text.lstrip().startswith("---") or (page := front_matter.parse(text, known)) is None:
        return None
    if page.header.values.keys() - page.header.lines.keys():
        raise Malformed("Not every host reads a `<<` merge key.", "Write the keys out.", 1)
    if page.late:
        return page.header, "Blank lines come before the header."
    if page.repaired or page.header.repeated:
        return page.header, "The header is not valid YAML."
    return page.header, None


def unknown_key(values: Mapping[str, Any], known: Collection[str]) -> str | None:
    return next((f"It has the unknown key `{key}`." for key in values if key not in known), None)


def missing(values: Mapping[str, Any], *keys: str) -> str | None:
    for key in keys:
        if not isinstance(values.get(key), str) or not values[key]:
            return f"It has no `{key}`."
    return None
