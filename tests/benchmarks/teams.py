"""Seeded teams of Claude agents, about 6 KB each."""

import random
from functools import cache

TARGETS = ["claude", "codex", "copilot-vscode"]
OUTPUTS = [".claude/agents/{}.md", ".codex/agents/{}.toml", ".github/agents/{}.agent.md"]
INSTRUCTIONS = "Run the tests before you report.\n"

_WORDS = (
    *("review", "the", "change", "and", "report", "each", "fault", "with", "its", "line", "a"),
    *("`make test`", "**never**", "schema", "migration", "café", '"quoted"', "path/to/file.py"),
    *("cache", "request", "before", "after", "when", "of", "→", "handler:", "(optional)"),
)
_TOOLS = (
    "Read, Grep, Glob",
    "Read, Write, Edit, Bash, Glob, Grep",
    "Read, Grep, Glob, WebFetch, WebSearch",
    "Read, Edit, Bash",
)


def slug(index):
    return f"agent-{index:05}" if index else "orchestrator"


@cache
def agent(index):
    chance = random.Random(index)

    def sentence(words):
        return " ".join(chance.choices(_WORDS, k=words)).capitalize() + "."

    sections = (
        f"## Step {step}\n\n{sentence(40)}\n\n"
        + "".join(f"- {sentence(10)}\n" for _ in range(5))
        + f"\n```sh\ngrep -E '\\bstep{step}\\b' log\n```\n"
        for step in range(9)
    )
    return (
        f"---\nname: {slug(index)}\n"
        f"description: Use this agent for part {index} of the work, and to check it afterwards.\n"
        f"tools: {chance.choice(_TOOLS)}\nmodel: {chance.choice(['sonnet', 'inherit'])}\n---\n\n"
        + "\n".join(sections)
    )


def write_agents(folder, size):
    folder.mkdir(parents=True)
    for index in range(size):
        (folder / f"{slug(index)}.md").write_text(agent(index))


def populate(project, size, targets=TARGETS, **keys):
    write_agents(project / "agents", size)
    project.write("CLAUDE.md", INSTRUCTIONS)
    project.brief(targets, sync={"source": "agents"}, **keys)
    return project
