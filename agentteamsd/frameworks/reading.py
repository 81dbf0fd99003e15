"""What every reader shares: a file's keys, its identity, and the findings about them."""

from collections.abc import Callable, Collection, Iterable
from functools import lru_cache, wraps
from typing import Any

from agentteamsd.frameworks import front_matter, yaml_dump
from agentteamsd.frameworks.host import Reading
from agentteamsd.frameworks.names import slug_of
from agentteamsd.frameworks.servers import read_server
from agentteamsd.frameworks.shapes import mapping_in
from agentteamsd.frameworks.yaml_load import Document, Malformed, Repeat
from agentteamsd.model.agent import Agent, Framework, McpServer, Tools
from agentteamsd.model.document import depth_of
from agentteamsd.model.finding import Edit, Finding, Severity, error, notice, warning
from agentteamsd.model.limits import NESTING_DEPTH

# Spellings, less case and punctuation, that a host ignores. A misspelt limit is still a limit.
_NEAR_MISSES = {
    "name": "name",
    "description": "description",
    **dict.fromkeys(("tools", "tool", "allowedtools", "allowtools", "toolslist"), "tools"),
    **dict.fromkeys(("tols", "toosl", "toools", "toolz", "toos", "tooles"), "tools"),
    **dict.fromkeys(("disallowedtools", "disallowtools", "deniedtools"), "disallowedTools"),
    **dict.fromkeys(("permission", "permissions"), "permission"),
    "readonly": "readonly",
    "sandboxmode": "sandbox_mode",
    "extensions": "extensions",
}
_COSMETIC_KEYS = ("description", "model", "color", "version")
_LONGEST_TOOL_NAME = 40
_SUGGESTIONS = 20  # a file's worth: each one costs a search of the vocabulary


class NotAnAgent(Exception):
    """A file to skip with a notice."""

    def __init__(
        self,
        message: str = "This file has no agent header, so it is skipped.",
        fix: str = "If it is an agent, give it a header with a name and a description.",
    ) -> None:
        super().__init__(message)
        self.fix = fix


class Source:
    """One file while it is read. Keys that nobody takes become the agent's `native` ones."""

    def __init__(self, path: str, document: Document, known: Collection[str]) -> None:
        self.path = path
        self.values = dict(document.values)
        self.lines = dict(document.lines)
        self.findings: list[Finding] = []
        self.modelled: list[str] = []
        for repeat in document.repeated:
            self._repeated(repeat, known)
        for key in document.values:
            if key not in known and (meant := _meant(key)) in known:
                self._respell(key, meant, shadowed=meant in document.values)

    def _repeated(self, repeat: Repeat, known: Collection[str]) -> None:
        message, fix = f"The key `{repeat.key}` is given twice.", "Keep one of them."
        matters = repeat.under in known or _meant(repeat.under) in known
        if matters and repeat.under not in _COSMETIC_KEYS:
            raise Malformed(message, fix, repeat.line)
        message += " The last one is read here, but some hosts skip such a file."
        self.findings.append(warning("repeated-key", self.path, message, fix, repeat.line))

    def _respell(self, key: str, meant: str, *, shadowed: bool) -> None:
        value = self.values.pop(key)
        if shadowed:
            message = f"The host ignores `{key}`; only `{meant}` counts."
            self.warn("wrong-key", key, message, f"Merge it into `{meant}`.", key)
            return
        if meant in self.values:
            cause = f"Two keys stand for `{meant}`, and the host reads neither."
            raise Malformed(cause, f"Keep one, spelt `{meant}`.", self.lines.get(key))
        message = f"The host ignores `{key}`. It is read here as `{meant}`."
        edit = Edit(f"Rename to {meant}", key, meant)
        self.warn("wrong-key", key, message, f"Rename it to `{meant}`.", key, edit)
        self.values[meant] = value
        self.lines[meant] = self.lines.get(key, 1)

    def warn(
        self,
        code: str,
        key: str,
        message: str,
        fix: str,
        subject: str | None = None,
        edit: Edit | None = None,
    ) -> None:
        line = self.lines.get(key, 1)
        finding = Finding(code, Severity.WARNING, self.path, line, message, fix, subject, edit)
        self.findings.append(finding)

    def unknown_tool(self, name: str, known: tuple[str, ...], key: str = "tools") -> None:
        worth_a_search = len(name) <= _LONGEST_TOOL_NAME and len(self.findings) < _SUGGESTIONS
        meant = _closest(name, known) if worth_a_search else None
        message = "The list names an unknown tool, which no other host gets."
        fix = f"Write `{meant}`." if meant else "Remove it, or name it with its MCP server."
        edit = Edit(f"Change to {meant}", name, meant) if meant else None
        self.warn("unknown-tool", key, message, fix, name, edit)

    def warn_of_unknown_keys(self, known: Collection[str]) -> None:
        for key in self.values:
            if key not in known:
                message = f"The host skips an agent that has the key `{key}`."
                self.warn("unknown-key", key, message, "Remove it.", key)

    def take_text(self, key: str, *, required: bool = False) -> str:
        value = self.values.pop(key, None)
        if isinstance(value, dict | list):
            cause = f"`{key}` is a list or a mapping, where text belongs."
            raise Malformed(cause, "Put the value in quotes.", self.lines.get(key))
        text = "" if value is None else str(value)
        if required and (not text or text.isspace()):
            self.warn("missing-key", key, f"The host skips an agent without `{key}`.", "Add it.")
        return text

    def take_tool_list(self) -> Any:
        value = self.values.pop("tools")
        if not isinstance(value, str | list):
            message = "`tools` is blank or is no list of names. It is read as no tools at all."
            fix = "List the tools, write `tools: []` for none, or remove the key for all."
            self.warn("blank-tools", "tools", message, fix, "tools")
        return value

    def servers(self, key: str) -> tuple[McpServer, ...]:
        definitions = mapping_in(self.values.get(key))
        if definitions:
            self.modelled.append(key)
        return tuple(read_server(*entry) for entry in definitions.items())

    def agent(
        self, framework: Framework, name: str, body: str, tools: Tools | None, **more: Any
    ) -> Reading:
        slug = slug_of(name)
        required = framework not in (Framework.CURSOR, Framework.OPENCODE)
        description = self.take_text("description", required=required)
        agent = Agent(
            slug=slug,
            name=name,
            title=more.pop("title", "") or (name if name != slug else ""),
            description=description.strip(),
            body=body,
            framework=framework,
            path=self.path,
            tools=tools,
            native=self.values,
            modelled=tuple(self.modelled),
            lines=self.lines,
            **more,
        )
        return Reading((agent,), tuple(self.findings))


def markdown(path: str, text: str, known: Collection[str]) -> tuple[Source, front_matter.Page]:
    page = front_matter.parse(text, known)
    if page is None:
        raise NotAnAgent
    source = Source(path, page.header, known)
    if not any(key in known for key in source.values):
        raise NotAnAgent
    source.lines[""] = page.body_line
    if page.late:
        message = "The host does not see a header below blank lines, a comment or a code fence."
        source.warn("late-header", "---", message, "Make `---` the first line.")
    for key, value in page.unquoted.items():
        edit = None if "\n" in value else Edit("Add quotes", value, yaml_dump.quote(value))
        message = f"`{key}` is not valid YAML without quotes, and some hosts skip such a file."
        subject = value.partition("\n")[0]
        source.warn("needs-quotes", key, message, "Put the value in quotes.", subject, edit)
    return source, page


def reader(read: Callable[[str, str], Reading]) -> Callable[[str, str], Reading]:
    """Turn the ways in which a reader gives up into findings."""

    @wraps(read)
    def reporting(path: str, text: str) -> Reading:
        try:
            return read(path, text)
        except Malformed as fault:
            return Reading((), (error(fault.code, path, fault.cause, fault.fix, fault.line),))
        except NotAnAgent as skip:
            return Reading((), (notice("not-an-agent", path, str(skip), skip.fix, 1),))

    return reporting


def slugs_of(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(slug_of, names)))


def too_deep() -> Malformed:
    cause = f"The values are nested more than {NESTING_DEPTH} levels deep."
    return Malformed(cause, "Flatten them.", 1, "limit")


def check_depth(value: Any) -> None:
    """For the formats whose parsers have no limit of their own."""
    if depth_of(value) > NESTING_DEPTH:
        raise too_deep()


def _meant(key: str) -> str:
    return _NEAR_MISSES.get("".join(filter(str.isalnum, key.lower())), "")


@lru_cache(maxsize=1024)
def _closest(name: str, known: tuple[str, ...]) -> str | None:
    from difflib import get_close_matches  # only a mistake pays for the import

    by_case = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower(), by_case, n=1, cutoff=0.75)
    return by_case[matches[0]] if matches else None
