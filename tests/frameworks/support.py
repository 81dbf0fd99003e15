from agentteamsd.frameworks.host import Context
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Ability, Agent, Framework, McpServer, Scope, scopes_of

READER = McpServer(
    "agentteams_readfs",
    "python3",
    ("-I", "-S", ".agentteams/bin/goose-readfs-mcp.py", "--root", "."),
    tools=("read_file", "list_dir", "find", "grep", "stat"),
)
CONTEXT = Context(("coder", "reviewer"), READER)

# One agent that reads and searches, as a user of each host would write it.
_NAMED = "name: helper\ndescription: Reviews changes.\n"
_BODY = "Review the café's code.\n\nBe brief.\n"
SAMPLES = {
    Framework.COPILOT_VSCODE: f"---\n{_NAMED}tools: ['read', 'search']\n---\n{_BODY}",
    Framework.CLAUDE: f"---\n{_NAMED}tools: Read, Grep, Glob\n---\n{_BODY}",
    Framework.GEMINI: f"---\n{_NAMED}tools:\n  - read_file\n  - glob\n---\n{_BODY}",
    Framework.CURSOR: f"---\n{_NAMED}readonly: true\n---\n{_BODY}",
    Framework.OPENCODE: (
        f"---\n{_NAMED}permission:\n  '*': deny\n  read: allow\n  grep: allow\n---\n{_BODY}"
    ),
    Framework.CODEX: (
        'name = "helper"\ndescription = "Reviews changes."\nsandbox_mode = "read-only"\n'
        f'developer_instructions = """\n{_BODY}"""\n'
    ),
    Framework.GOOSE: (
        "title: helper\ndescription: Reviews changes.\ninstructions: |\n  Review the code.\n"
        "# agentteams-declared-tools: read, search\nextensions: []\n"
    ),
}


def make_agent(**fields):
    usual = {
        "slug": "helper",
        "name": "helper",
        "description": "Helps.",
        "body": "Help out.\n",
        "framework": Framework.CAI,
        "path": "source",
        "tools": None,
    }
    return Agent(**usual | fields)


def page(header, body="Help out.\n"):
    return f"---\nname: helper\ndescription: Helps.\n{header}\n---\n\n{body}"


def read(framework, text, stem="helper"):
    return HOSTS[framework].read(stem + HOSTS[framework].suffix, text)


def read_one(framework, text, stem="helper"):
    reading = read(framework, text, stem)
    assert len(reading.agents) == 1, (reading.findings, text)
    return reading.agents[0]


def render(framework, agent, context=CONTEXT):
    host = HOSTS[framework]
    text = host.render(agent, context).text
    return host.bundle([text], None, Framework.CAI) if host.bundle else text


def losses(framework, agent, context=CONTEXT):
    return {(it.code, it.subject) for it in HOSTS[framework].render(agent, context).findings}


def power(framework, text, stem="helper"):
    return HOSTS[framework].power(stem + HOSTS[framework].suffix, text)


def abilities(agent):
    return set(Ability) if agent.tools is None else set(agent.tools.abilities)


def scopes(agent):
    return set(Scope) if agent.tools is None else set(scopes_of(agent.tools.abilities))
