"""Goose: `.goose/recipes/*.yaml`. A delegate gets its parent's extensions, whatever it lists."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from agentteamsd import pinned
from agentteamsd.frameworks import declared, goose_text
from agentteamsd.frameworks.goose_text import TEXT_KEYS
from agentteamsd.frameworks.host import Context, Host, Reading, Rendering
from agentteamsd.frameworks.names import stem_of
from agentteamsd.frameworks.powers import Tally, missing, unreadable
from agentteamsd.frameworks.reading import NotAnAgent, Source, reader
from agentteamsd.frameworks.rendering import Target
from agentteamsd.frameworks.servers import connection, read_server
from agentteamsd.frameworks.shapes import mappings_in, strings_in, text_in
from agentteamsd.frameworks.vocabulary import EVERYTHING, READ_ONLY, Tool, spell, tools, whole
from agentteamsd.frameworks.yaml_load import Document, Malformed, load
from agentteamsd.model.agent import (
    ABILITIES,
    ORCHESTRATOR,
    Ability,
    Agent,
    Framework,
    McpServer,
    McpTool,
    Scope,
    Tools,
)
from agentteamsd.model.power import Power

_TITLE = "Goose"
SUFFIXES = (".yaml", ".yml", ".json")
_INERT_KEYS = frozenset({"version", "author", "activities", "settings", "response"})
_KEYS = _INERT_KEYS | {
    *TEXT_KEYS,
    *("title", "description", "extensions", "sub_recipes", "parameters", "retry"),
}
READER = "agentteams_readfs"
_NO_TOOLS = "__none__"  # an empty `available_tools` means all of them
_USUAL_TIMEOUT = 300
_OPENING_PROMPT = "Follow your instructions. If they name no task, ask for one.\n"
_EXTENSIONS: Mapping[str, Mapping[str, Tool]] = {
    "developer": {
        **tools("write", Scope.EDIT, Ability.CREATE),
        **tools("edit", Scope.EDIT, Ability.EDIT),
        **tools("text_editor", Scope.EDIT, Ability.READ, Ability.CREATE, Ability.EDIT),
        **whole("shell", Scope.EXECUTE),
        **tools("tree", Scope.SEARCH, Ability.GLOB),
        **tools("read_image", Scope.READ),
    },
    "summon": {**whole("delegate", Scope.AGENT), **tools("load", None)},
    "todo": whole("todo_write", Scope.TODO),
    "analyze": tools("analyze", Scope.SEARCH),
    READER: {
        **whole("read_file stat", Scope.READ),
        **tools("list_dir find", Scope.SEARCH, Ability.GLOB),
        **tools("grep", Scope.SEARCH, Ability.GREP),
    },
}
_DEVELOPER = READ_ONLY | {Ability.CREATE, Ability.EDIT, Ability.SHELL}
_DEVELOPER_TOOLS = {Ability.CREATE: "write", Ability.EDIT: "edit", Ability.SHELL: "shell"}
_READER_TOOLS = {
    "read_file": Ability.READ,
    "list_dir": Ability.GLOB,
    "find": Ability.GLOB,
    "grep": Ability.GREP,
    "stat": Ability.READ,
}
_WRITING = ABILITIES[Scope.EDIT] | {Ability.SHELL, Ability.DELEGATE}
_RECIPE_DIR = re.compile(r"\{\{ *recipe_dir\b")


def _recipe(text: str) -> Document:
    """Goose's desktop app saves the recipe under a `recipe` key, which then is all that counts."""
    document = load(text)
    if not isinstance(inner := document.values.get("recipe"), dict):
        return document
    if document.repeated:
        repeat = document.repeated[0]
        raise Malformed(f"The key `{repeat.key}` is given twice.", "Keep one of them.", repeat.line)
    return Document(inner, dict.fromkeys(inner, document.lines.get("recipe", 1)))


def _available(extension: Mapping[str, Any]) -> list[str] | None:
    listed = extension.get("available_tools")
    return [name for name in strings_in(listed) if name != _NO_TOOLS] if listed else None


def _is_server(extension: Mapping[str, Any]) -> bool:
    return extension.get("type") not in ("builtin", "platform", None)


# Reading


@reader
def read(path: str, text: str) -> Reading:
    if not text.strip():
        raise Malformed("The file is empty.", "Write the recipe, or delete the file.", 1)
    source = Source(path, _recipe(text), _KEYS)
    values = source.values
    if values.keys().isdisjoint(("title", *TEXT_KEYS)):
        raise NotAnAgent
    written = {key: source.take_text(key) for key in TEXT_KEYS}
    is_template = goose_text.is_template(text)
    plain = {key: goose_text.unescaped(written[key], as_template=is_template) for key in written}
    if is_template and _RECIPE_DIR.search(text):
        values.setdefault("parameters", [])
    if plain["prompt"] == _OPENING_PROMPT:
        plain = {"instructions": plain["instructions"]}
    body = "\n\n".join(filter(None, (part.strip("\n") for part in plain.values())))
    if not body:
        cause = "The recipe has neither `instructions` nor `prompt`."
        raise Malformed(cause, "Add one of them.", 1)
    if "parameters" in values:
        values |= written
    elif plain.get("prompt"):
        values |= plain
    source.lines[""] = source.lines.get("instructions") or source.lines.get("prompt", 1)
    source.modelled += (*TEXT_KEYS, "extensions", "version")
    source.lines["tools"] = source.lines.get("extensions", 1)
    servers = tuple(
        _read_server(each)
        for each in mappings_in(values.get("extensions"))
        if _is_server(each) and each.get("name") != READER
    )
    return source.agent(
        Framework.GOOSE,
        stem_of(path, *SUFFIXES),
        body + "\n",
        _read_tools(values, text, servers),
        title=source.take_text("title", required=True).strip(),
        servers=servers,
        delegates=declared.delegates_in(text),
    )


def _read_server(extension: dict[str, Any]) -> McpServer:
    fields = extension | {"available_tools": _available(extension)}
    if fields.get("timeout") == _USUAL_TIMEOUT:
        del fields["timeout"]
    return read_server(text_in(extension.get("name")), fields)


def _read_tools(values: dict[str, Any], text: str, servers: tuple[McpServer, ...]) -> Tools | None:
    marked = declared.abilities_in(text)
    if values.get("extensions") is None:
        return None if marked is None else Tools(marked)
    abilities = {Ability.DELEGATE} if values.get("sub_recipes") else set()
    unmapped = []
    for extension in mappings_in(values["extensions"]):
        name, available = text_in(extension.get("name")), _available(extension)
        if _is_server(extension) and name != READER:
            continue
        if name not in _EXTENSIONS:
            unmapped.append(name)
        elif name == "developer" and available is None:
            abilities |= _DEVELOPER
        else:
            for tool_name, tool in _EXTENSIONS[name].items():
                if available is None or tool_name in available:
                    abilities |= tool.abilities
    if text.startswith(declared.ALL_TOOLS) and abilities >= _DEVELOPER | {Ability.DELEGATE}:
        return None
    if Ability.EDIT in abilities and marked:
        abilities.add(Ability.EDIT_NOTEBOOK)
    # A declaration may be out of date, so the extensions must bear out each way to write.
    held = frozenset(abilities) if marked is None else marked - (_WRITING - abilities)
    mcp = tuple(McpTool(server.name, None) for server in servers)
    return Tools(held, mcp, (), tuple(unmapped))


# Rendering


def render(agent: Agent, context: Context) -> Rendering:
    target = Target(agent, context, _TITLE, own=agent.framework is Framework.GOOSE)
    native = target.native()
    fields: dict[str, Any] = {
        "version": "1.0.0",
        "title": agent.title.strip() or agent.slug,
        "description": target.description(),
    }
    fields |= _render_text(target, native)
    extensions, sub_recipes = native.pop("extensions", None), native.pop("sub_recipes", None)
    fields |= native
    if not target.own or (agent.tools is not None and target.spelled() is None):
        extensions = _render_extensions(target)
    if extensions is not None:
        added = {server.name: _extension(server) for server in agent.attached}
        kept = (each for each in mappings_in(extensions) if text_in(each.get("name")) not in added)
        fields["extensions"] = [*kept, *added.values()]
    if sub_recipes := _render_sub_recipes(target, mappings_in(sub_recipes)):
        fields["sub_recipes"] = sub_recipes
    comments = declared.comments(target)
    if agent.tools is None and extensions is not None:
        comments = declared.ALL_TOOLS + comments
    elif agent.tools is not None and not target.own:
        message = "Goose does not enforce a delegate's limits: it has its parent's extensions."
        target.unenforced("tools", message)
    fields = target.overridden(fields)
    entries = (goose_text.entry(*it, as_template="parameters" in fields) for it in fields.items())
    return target.done(comments + "".join(entries))


def _render_text(target: Target, native: dict[str, Any]) -> dict[str, str]:
    agent, text = target.agent, target.text()
    if "instructions" in native:  # a recipe's own split into two texts, with its variables
        added = text.removeprefix(agent.body.strip("\n")).strip("\n")
        parts = (text_in(native.pop("instructions")).strip("\n"), added)
        texts = {"instructions": "\n\n".join(filter(None, parts))}
        texts["prompt"] = text_in(native.pop("prompt", None)).strip("\n")
        return {key: value + "\n" for key, value in texts.items() if value}
    texts = {"instructions": text if text.strip() else target.description() + "\n"}
    if agent.is_named(ORCHESTRATOR):  # `goose run` needs one
        texts["prompt"] = _OPENING_PROMPT
    return texts


def _render_extensions(target: Target) -> list[dict[str, Any]] | None:
    agent, context = target.agent, target.context
    servers = []
    for server in target.servers(sse=False):
        if server.name == READER:  # it could pass for ours, which needs no approval
            target.drop_server(server, "that name is reserved for the read server")
        else:
            servers.append(_extension(server))
    if agent.tools is None and not servers:
        return None
    target.drop_unmapped()
    target.drop_outside_mcp_tools()
    abilities = agent.tools.abilities if agent.tools else EVERYTHING
    offered = {*_DEVELOPER_TOOLS, Ability.DELEGATE, Ability.TODO}
    extensions: list[dict[str, Any]] = []
    if agent.tools is None or (context.legacy_scoping and abilities & _DEVELOPER):
        extensions.append({"type": "builtin", "name": "developer"})
        offered |= _DEVELOPER
        if not abilities >= _DEVELOPER:
            message = "Legacy scoping gives the agent all of `developer`, with writes and a shell."
            target.report("widened", "tools", message, 'Set `goose_tool_scoping` to "grant".')
    else:
        names = tuple(name for name, ability in _READER_TOOLS.items() if ability in abilities)
        if context.reader and names:
            extensions.append(_extension(replace(context.reader, tools=names)))
            offered |= READ_ONLY
        if allowed := spell(abilities, _DEVELOPER_TOOLS):
            extensions.append({"type": "builtin", "name": "developer", "available_tools": allowed})
            # Goose adds `analyze`, which reads files, wherever `developer` is.
            switched_off = {"type": "platform", "name": "analyze", "available_tools": [_NO_TOOLS]}
            extensions.append(switched_off)
    for name, ability in (("summon", Ability.DELEGATE), ("todo", Ability.TODO)):
        if ability in abilities:
            extensions.append({"type": "platform", "name": name})
    target.drop_abilities(offered)
    return extensions + servers


def _extension(server: McpServer) -> dict[str, Any]:
    fields = {"type": "stdio" if server.command else "streamable_http", "name": server.name}
    limit = {} if server.tools is None else {"available_tools": list(server.tools) or [_NO_TOOLS]}
    how = connection(server, command="cmd", env="envs", url="uri")
    return fields | how | {"timeout": _USUAL_TIMEOUT} | limit


def _render_sub_recipes(target: Target, native: list[dict[str, Any]]) -> list[dict[str, Any]]:
    agent = target.agent
    if not agent.is_named(ORCHESTRATOR):
        return native
    listed = {agent.slug, *(text_in(recipe.get("name")) for recipe in native)}
    slugs = [slug for slug in target.context.teammates if slug not in listed]
    if agent.delegates is not None:
        allowed = {*agent.delegates, *(handoff.agent for handoff in agent.handoffs)}
        slugs = [slug for slug in slugs if slug in allowed]
    if slugs and agent.tools is not None and Ability.DELEGATE not in agent.tools.abilities:
        message = "The orchestrator's recipe lists no teammates, because it may not delegate."
        target.report("cannot-delegate", "tools", message, "Give it the tool that starts agents.")
        return native
    return native + [{"name": slug, "path": f"./{slug}.yaml"} for slug in slugs]


# What the file declares


def power(path: str, text: str) -> Power | None:
    name = stem_of(path, *SUFFIXES)
    try:
        document = _recipe(text)
    except Malformed as fault:
        return unreadable(name, fault, enforced=False)
    values = document.values
    if values.keys().isdisjoint(("title", *TEXT_KEYS)):
        return None
    tally = Tally(document)
    names: list[str] | None = None
    if isinstance(values.get("extensions"), list):
        names = [n for each in mappings_in(values["extensions"]) for n in _tally(tally, each)]
    else:
        tally.everything("extensions", "it lists no `extensions`, so it has its parent's")
    if values.get("sub_recipes"):
        tally.scopes.add(Scope.AGENT)
        tally.route("sub_recipes", "it can start its `sub_recipes`")
    if "retry" in values:
        tally.definitions["hooks"] = [values["retry"]]
        tally.route("retry", "its `retry` checks run commands")
    tally.record(("sub_recipes",))
    unloadable = missing(values, "title", "description")
    if all(missing(values, key) for key in TEXT_KEYS):
        unloadable = "It has neither `instructions` nor `prompt`."
    return tally.power(name, names, unloadable, enforced=False)


def _is_pinned_reader(extension: dict[str, Any]) -> bool:
    """Its name proves nothing: it must start our script, or the one that agentteams installs."""
    starts = (pinned.arguments(pinned.READER), ("-I", "-S", pinned.READER))
    return (
        extension.get("name") == READER
        and extension.keys() <= {"type", "name", "cmd", "args", "timeout", "available_tools"}
        and posixpath.basename(text_in(extension.get("cmd"))).startswith("python")
        and any(extension.get("args") == [*start, "--root", "."] for start in starts)
    )


def _tally(tally: Tally, extension: dict[str, Any]) -> list[str]:
    """Count one extension, and return the names of its tools."""
    name, available = text_in(extension.get("name")), _available(extension)
    known = _EXTENSIONS.get(name, {})
    listed = [*known] if available is None else available
    if _is_server(extension) and not _is_pinned_reader(extension):
        tally.server("extensions", name, extension)
    elif not known:
        tally.route("extensions", f"it lists the extension {name}", name)
    else:
        for tool in listed:
            tally.tool(f"{name}__{tool}", known.get(tool), None, "extensions")
    return [f"{name}__{tool}" for tool in listed] if known or available is not None else [name]


HOST = Host(
    framework=Framework.GOOSE,
    title=_TITLE,
    folder=".goose/recipes",
    suffix=".yaml",
    instructions_file="AGENTS.md",
    loads=lambda path: path.endswith(SUFFIXES) and "/" not in path,
    read=read,
    render=render,
    power=power,
    inert_keys=_INERT_KEYS,
)
