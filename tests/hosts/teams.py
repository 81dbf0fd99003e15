"""Source teams, written as a person would write them."""


def agent_text(name, tools, body=None):
    """Claude's and Copilot's formats differ only in tool names. None leaves the key out."""
    listed = "" if tools is None else f"tools: [{', '.join(tools)}]\n"
    body = body or f"You are the team's {name}."
    return f"---\nname: {name}\ndescription: The {name}.\n{listed}---\n\n{body}\n"


def write_copilot_team(lab, team, folder=".github/agents"):
    for name, tools in team.items():
        lab.write(f"{folder}/{name}.agent.md", agent_text(name, tools))


def write_claude_team(lab, team, folder=".claude/agents"):
    for name, tools in team.items():
        lab.write(f"{folder}/{name}.md", agent_text(name, tools))
