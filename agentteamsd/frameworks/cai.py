"""The canonical agent interchange document: a whole team in one JSON file that no host runs."""

import re
from typing import Any

import msgspec

from agentteamsd.frameworks import declared
from agentteamsd.frameworks.host import Context, Host, Reading, Rendering
from agentteamsd.frameworks.names import slug_of
from agentteamsd.frameworks.reading import check_depth, reader, slugs_of, too_deep
from agentteamsd.frameworks.rendering import Target
from agentteamsd.frameworks.shapes import comma_list
from agentteamsd.frameworks.vocabulary import EVERYTHING, borrowed_abilities
from agentteamsd.frameworks.yaml_load import Malformed
from agentteamsd.model.agent import (
    Agent,
    Framework,
    Handoff,
    McpServer,
    McpTool,
    Scope,
    Tools,
    scopes_of,
)
from agentteamsd.model.finding import notice

_VERSION = "2.0"
_CREATED_AT = "1970-01-01T00:00:00+00:00"  # required, but equal input must give equal bytes


class _Capabilities(msgspec.Struct, omit_defaults=True):
    tool_scopes: list[str] | None = None  # absent: everything
    model_hint: str | None = None
    raw: dict[str, Any] = {}
    # Our additions, which other readers ignore.
    abilities: tuple[str, ...] | None = None
    unmapped_tools: tuple[str, ...] = ()
    prompted_tools: tuple[str, ...] = ()
    mcp_tools: tuple[McpTool, ...] = ()
    mcp_servers: tuple[McpServer, ...] = ()
    delegates: list[str] | None = None


class _Handoff(msgspec.Struct):
    to: str
    label: str | None = None
    prompt: str | None = None
    send: bool | None = None


class _Agent(msgspec.Struct, kw_only=True, omit_defaults=True):
    slug: str
    name: str = ""
    description: str | None = None
    source_path: str = ""
    capabilities: _Capabilities | None = None
    handoffs: list[_Handoff] = []
    raw_front_matter: dict[str, Any] = {}
    body_markdown: str
    invariant_core_markdown: str | None = None


class _Instructions(msgspec.Struct):
    content: str | None = None


class _Document(msgspec.Struct):
    agents: list[_Agent]
    schema_version: str = _VERSION
    instructions_binding: _Instructions | None = None
    skills: list[msgspec.Raw] = []
    mcp_servers: list[msgspec.Raw] = []
    references: list[msgspec.Raw] = []


@reader
def read(path: str, text: str) -> Reading:
    document = _decode(text.encode(errors="replace"))
    if document.schema_version.partition(".")[0] not in ("1", "2"):
        cause = f"The document's `schema_version` is not one that we know: we write {_VERSION}."
        raise Malformed(cause, "Export it as that version, or update agentteamsd.", 1)
    findings = tuple(
        notice("key-dropped", path, f"The document's `{key}` are not imported.", "Copy them.", 1)
        for key in ("skills", "mcp_servers", "references")
        if getattr(document, key)
    )
    binding = document.instructions_binding
    agents = tuple(_read_agent(path, entry) for entry in document.agents)
    return Reading(agents, findings, (binding.content or None) if binding else None)


def _decode(content: bytes) -> _Document:
    try:
        return msgspec.json.decode(content, type=_Document)
    except RecursionError:
        raise too_deep() from None
    except msgspec.DecodeError as fault:
        offset = re.search(r"\(byte (\d+)\)", str(fault))
        line = 1 + content.count(b"\n", 0, int(offset[1]) if offset else 0)
        raise Malformed(f"This is no CAI document: {fault}.", "Correct the JSON.", line) from None


def _read_agent(path: str, entry: _Agent) -> Agent:
    check_depth(entry.raw_front_matter)
    held = entry.capabilities or _Capabilities()
    native = entry.raw_front_matter | {"source_path": entry.source_path}
    if held.model_hint:
        native.setdefault("model", held.model_hint)
    # The agentteams generator leaves Copilot's `agents` key among the raw ones.
    delegates = comma_list(native.get("agents", "*")) if held.delegates is None else held.delegates
    body = entry.body_markdown
    if entry.invariant_core_markdown:
        body = f"{body.rstrip()}\n\n{entry.invariant_core_markdown}"
    return Agent(
        slug=slug_of(entry.slug),
        name=entry.slug,
        title=entry.name,
        description=entry.description or "",
        body=body,
        framework=Framework.CAI,
        path=path,
        tools=_read_tools(held, entry.raw_front_matter.get("disallowedTools")),
        servers=held.mcp_servers,
        handoffs=tuple(
            Handoff(slug_of(it.to), it.label or "", it.prompt or "", bool(it.send))
            for it in entry.handoffs
        ),
        delegates=None if "*" in delegates else slugs_of(delegates),
        native=native,
        modelled=("source_path", "disallowedTools", "agents"),
    )


def _read_tools(held: _Capabilities, disallowed: Any) -> Tools | None:
    denied = borrowed_abilities([name.partition("(")[0] for name in comma_list(disallowed)])
    if held.tool_scopes is None and not held.raw:
        return Tools(EVERYTHING - denied) if denied else None
    scopes = held.tool_scopes or []
    abilities = declared.abilities_for(scopes) - (denied if held.abilities is None else frozenset())
    if held.abilities is not None:
        # A scope that was added by hand has no finer list, and counts in full.
        finer = declared.abilities_for(held.abilities)
        abilities &= finer | (EVERYTHING - declared.abilities_for(scopes_of(finer)))
    unknown = tuple(scope for scope in scopes if not declared.abilities_for([scope]))
    unmapped = held.unmapped_tools + unknown
    return Tools(abilities, held.mcp_tools, unmapped=unmapped, prompted=held.prompted_tools)


def render(agent: Agent, context: Context) -> Rendering:
    target = Target(agent, context, "CAI", own=True)  # it has a place for every host's keys
    repeated = () if agent.framework is Framework.CAI else agent.modelled
    native = target.overridden({k: v for k, v in agent.native.items() if k not in repeated})
    source_path = native.pop("source_path", None)
    model = native.get("model")
    held = _Capabilities(
        model_hint=model if isinstance(model, str) else None,
        mcp_servers=agent.servers,
        delegates=target.delegates(),
    )
    if agent.tools is not None:
        scopes = scopes_of(agent.tools.abilities)
        held.tool_scopes = [scope.value for scope in Scope if scope in scopes]
        held.abilities = declared.words_for(agent.tools.abilities)
        held.unmapped_tools = agent.tools.unmapped
        held.prompted_tools = agent.tools.prompted
        held.mcp_tools = agent.tools.mcp
    entry = _Agent(
        slug=agent.slug,
        name=agent.title or agent.slug,
        description=agent.description,
        source_path=source_path if source_path and isinstance(source_path, str) else agent.path,
        capabilities=held,
        handoffs=[_Handoff(it.agent, it.label, it.prompt, it.send) for it in target.handoffs()],
        raw_front_matter=native,
        body_markdown=target.text(passage=False),
    )
    return target.done(msgspec.json.encode(entry).decode())


class _Slug(msgspec.Struct):
    slug: str


def bundle(agents: list[str], instructions: str | None, source: Framework) -> str:
    by_slug = sorted(agents, key=lambda text: msgspec.json.decode(text, type=_Slug).slug)
    document = {
        "schema_version": _VERSION,
        "created_at": _CREATED_AT,
        "source_framework": "canonical" if source is Framework.CAI else source.value,
        "instructions_binding": {
            "source_name": "AGENTS.md" if instructions else "",
            "content": instructions or "",
        },
        "agents": [msgspec.Raw(text) for text in by_slug],
    }
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode() + "\n"


HOST = Host(
    framework=Framework.CAI,
    title="CAI document",
    folder=".agentteams/canonical",
    suffix=".cai.json",
    instructions_file=None,
    loads=lambda path: path.endswith(".cai.json"),
    read=read,
    render=render,
    power=lambda path, text: None,
    bundle=bundle,
)
