"""What the mock model does, and what it saw, apart from any wire protocol.

A script maps a conversation's name to its steps. A conversation is the one whose prompt holds
`marker(name)`. A step is a `Call`, or a function from the results so far to a `Call`:

    {"main": [Call("Agent", {"prompt": marker("coder"), ...})],
     "coder": [Call("Read", {...}), lambda results: Call("Write", {"content": results[0], ...})]}

A call is made whether or not its tool was offered, as a misbehaving model would make it.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

MARKER = re.compile(r"@@([\w.-]+)@@")


def marker(name):
    return f"@@{name}@@"


class Call(NamedTuple):
    tool: str  # "namespace.name" for one of Codex's namespaced tools
    arguments: dict | str  # text for one of Codex's free-form tools


class Said(str):
    """Text from the user, or from whoever delegated."""


class Result(str):
    """What a tool returned."""


class Request(NamedTuple):
    system: str
    tools: list[str]
    history: list[Said | Result]
    model: str | None = None
    headers: object = None


@dataclass
class Conversation:
    prompt: str = ""  # everything that the model was told, tool results apart
    tools: set[str] = field(default_factory=set)
    results: list[str] = field(default_factory=list)
    model: str | None = None
    headers: object = None


class Performance:
    """One run of a script. `conversations` holds only those that the host really started."""

    def __init__(self, script):
        self.script = script
        self.conversations = {}

    def next_call(self, request):
        """Records the request. None ends the model's turn."""
        name, results = None, []
        for entry in request.history:
            if isinstance(entry, Result):
                results.append(str(entry))
            elif (names := MARKER.findall(entry)) and names[-1] != name:
                name, results = names[-1], []  # a forked agent also sees its parent's history
        if name is None:
            return None

        # Hosts send the same prompt without tools to get a title, so only ever add to the record.
        seen = self.conversations.setdefault(name, Conversation())
        said = [entry for entry in request.history if isinstance(entry, Said)]
        seen.prompt = max(seen.prompt, "\n".join([request.system, *said]), key=len)
        seen.tools.update(request.tools)
        seen.model, seen.headers = request.model, request.headers
        seen.results = max(seen.results, results, key=len)

        steps = self.script.get(name, [])
        if len(results) >= len(steps):
            return None
        step = steps[len(results)]
        return step(results) if callable(step) else step
