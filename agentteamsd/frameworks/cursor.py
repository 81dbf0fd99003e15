"""Cursor: `.cursor/agents/*.md`. There is no tool list; `readonly` is the only limit."""

from typing import Any

from agentteamsd.frameworks import declared, front_matter
from agentteamsd.frameworks.host import Context, Host, Reading, Rendering
from agentteamsd.frameworks.names import stem_of
from agentteamsd.frameworks.powers import Tally, strict_header, unreadable
from agentteamsd.frameworks.reading import markdown, reader
from agentteamsd.frameworks.rendering import Target
from agentteamsd.frameworks.shapes import text_in
from agentteamsd.frameworks.vocabulary import READ_ONLY, WRITING_SCOPES, borrowed_abilities
from agentteamsd.frameworks.yaml_load import Malformed
from agentteamsd.model.agent import Agent, Framework, Scope, scopes_of
from agentteamsd.model.power import Power

_TITLE = "Cursor"
_INERT_KEYS = frozenset({"model", "is_background"})
_KEYS = _INERT_KEYS | {"name", "description", "readonly", "tools"}


@reader
def read(path: str, text: str) -> Reading:
    source, page = markdown(path, text, _KEYS)
    name = source.take_text("name").strip() or stem_of(path, ".md")
    abilities = declared.abilities_in(page.header_text)
    if "tools" in source.values:
        message = "Cursor ignores `tools`. The list is read here as the agent's limit."
        source.warn("wrong-key", "tools", message, "Use `readonly: true` instead.", "tools")
        abilities = borrowed_abilities(source.values.pop("tools"))
    read_only = source.values.get("readonly", False) not in (False, "false")
    source.lines.setdefault("tools", source.lines.get("readonly", 1))
    tools = declared.tools_under_flag(abilities, read_only=read_only)
    delegates = declared.delegates_in(page.header_text)
    source.modelled.append("readonly")
    return source.agent(Framework.CURSOR, name, page.body, tools, delegates=delegates)


def render(agent: Agent, context: Context) -> Rendering:
    target = Target(agent, context, _TITLE, own=agent.framework is Framework.CURSOR)
    fields: dict[str, Any] = {"name": target.name(), "description": target.description()}
    fields |= target.native()
    if agent.tools is not None:
        fields["readonly"] = declared.is_read_only(target, agent.tools)
        if not target.own:
            target.drop_unmapped()
            target.drop_mcp_tools(target.mcp_tools())
            target.unenforced("tools", "Cursor has no tool list: only `readonly` limits an agent.")
    target.drop_servers()
    comments = declared.comments(target)
    return target.done(front_matter.compose(target.overridden(fields), target.text(), comments))


def power(path: str, text: str) -> Power | None:
    try:
        header = strict_header(text, _KEYS)
    except Malformed as fault:
        return unreadable(stem_of(path, ".md"), fault)
    if header is None or _KEYS.isdisjoint(header[0].values):
        return None
    document, unloadable = header
    tally = Tally(document)
    abilities = declared.abilities_in(declared.leading_comments(text.removeprefix("---\n")))
    read_only = document.values.get("readonly") is True
    if read_only:
        tally.scopes |= scopes_of(READ_ONLY if abilities is None else abilities) - WRITING_SCOPES
    else:
        tally.scopes |= set(Scope) if abilities is None else scopes_of(abilities) | {Scope.EDIT}
        tally.route("readonly", "it does not set `readonly: true`")
    tally.record(("readonly",))
    name = text_in(document.values.get("name")) or stem_of(path, ".md")
    return tally.power(name, None, unloadable, enforced=read_only or abilities is None)


HOST = Host(
    framework=Framework.CURSOR,
    title=_TITLE,
    folder=".cursor/agents",
    suffix=".md",
    instructions_file="AGENTS.md",
    loads=lambda path: path.endswith(".md"),
    read=read,
    render=render,
    power=power,
    inert_keys=_INERT_KEYS,
)
