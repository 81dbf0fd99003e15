"""The table of commands. Parsing, `--help` and shell completion all read it."""

from agentteams_client.cli import actions, views
from agentteams_client.cli.actions import rpc
from agentteams_client.cli.grammar import FILE, FOLDER, LIST, REST, SID, Command, Option

FRAMEWORKS = (
    "copilot-vscode", "copilot-cli", "claude", "goose", "codex", "gemini", "opencode", "cursor",
    "cai",
)  # fmt: skip

GLOBAL_OPTIONS = (
    Option("--project", FOLDER, "the project (default: the nearest folder upward with a brief)"),
    Option("--json", "", "print the result, or the error, as JSON"),
    Option("--no-daemon", "", "do the work in a process that ends with the command"),
    Option("--verbose", "", "list every file and finding (-v)"),
    Option("--help", "", "show help (-h)"),
)


def _framework(name: str, summary: str, *, required: bool = False) -> Option:
    return Option(name, "F", summary, choices=FRAMEWORKS, required=required)


def _source(name: str) -> Option:
    return Option(name, FOLDER, "the folder of agents to read", required=True)


_SOURCE_FORMAT = "the source's format, if it cannot be detected"
_DESCRIPTION = Option("--description", FILE, "the brief to obey")
_DRY_RUN = Option("--dry-run", "", "show the diff, and write nothing")
_OVERWRITE = Option("--overwrite", "", "replace files that are in the way, after a backup")
_TRANSFER = (
    _framework("--framework", "the host to render for", required=True),
    Option("--output", FOLDER, "where to write (default: the host's usual folder)"),
    _DESCRIPTION,
    _OVERWRITE,
    _DRY_RUN,
)
_ALL = Option("--all", "", "every watched project (the default outside a project)")
_TEAM = Option("dir", FOLDER, "one folder of agents (default: every team in the project)")
_SID = Option("sid", SID, "the change's id, from `staged list`", required=True)

SECTIONS = {
    "Keep a team rendered": (
        Command(
            "init",
            "Find the team, and write a brief for it",
            rpc("init", views.init),
            Option("--targets", LIST, "the hosts to render for", choices=FRAMEWORKS),
            Option("--write-policy", "", "make the orchestrator the only writer"),
            examples=["init", "init --targets claude,codex --write-policy"],
        ),
        Command(
            "sync",
            "Render the brief's targets once",
            actions.sync,
            _DESCRIPTION,
            Option("--check", "", "write nothing, and exit 1 if a target is out of date"),
            _DRY_RUN,
            _OVERWRITE,
            Option("--approve", "DIGEST", "apply the held change that has this digest"),
            examples=["sync", "sync --dry-run", "sync --check --no-daemon"],
            selector="--update",
        ),
        Command(
            "watch",
            "Sync now and after every save, across restarts",
            rpc("watch", views.watch),
            examples=["watch"],
            needs_daemon=True,
        ),
        Command(
            "unwatch",
            "Stop watching, and leave the files as they are",
            rpc("unwatch", views.unwatch),
            examples=["unwatch"],
            needs_daemon=True,
        ),
        Command(
            "status",
            "Show what is watched, held, in conflict or failing",
            actions.status,
            _ALL,
            examples=["status", "status --all"],
        ),
        Command(
            "events",
            "Follow what the daemon does",
            actions.events,
            _ALL,
            examples=["events", "events --all --json"],
            needs_daemon=True,
        ),
        Command(
            "undo",
            "Take back the last change to the project's files",
            rpc("undo", views.undo),
            _DRY_RUN,
            examples=["undo --dry-run", "undo"],
        ),
        Command(
            "eject",
            "Remove what was rendered",
            rpc("eject", views.eject),
            _framework("--framework", "only this host's files"),
            _DRY_RUN,
            examples=["eject --dry-run", "eject --framework codex"],
        ),
    ),
    "See who can write": (
        Command(
            "audit",
            "List each agent, and whether it can write",
            actions.audit,
            _TEAM,
            _framework("--framework", "the host whose agents to audit"),
            Option("--check-wiring", "", "also check the host's settings"),
            Option("--sarif", "", "print the findings as SARIF"),
            examples=[
                "audit",
                "audit .claude/agents --check-wiring",
                "audit --sarif > audit.sarif",
            ],
            selector="--check-wiring",
        ),
        Command(
            "resolve",
            "Say whether the write policy is on for a host, and why",
            rpc("resolve", views.resolve),
            _framework("--framework", "the host", required=True),
            _DESCRIPTION,
            examples=["resolve --framework claude"],
        ),
        Command(
            "preflight",
            "Check that the team's folders can be written",
            rpc("preflight", views.preflight),
            _TEAM,
            examples=["preflight", "preflight .claude/agents"],
        ),
        Command(
            "preview",
            "Show one agent file as each target would get it",
            actions.preview,
            Option("path", FILE, "an agent file or a brief", required=True),
            Option("--frameworks", LIST, "the hosts to render for", choices=FRAMEWORKS),
            examples=["preview .github/agents/reviewer.agent.md --frameworks claude"],
        ),
    ),
    "Move a team once": (
        Command(
            "import",
            "Render a folder of agents for another host",
            rpc("import", views.transfer),
            _source("--interop-from"),
            *_TRANSFER,
            _framework("--interop-source-framework", _SOURCE_FORMAT),
            Option(
                "--preserve-existing", "", "leave an agent alone if only its spelling would change"
            ),
            examples=[
                "import --interop-from .github/agents --framework claude",
                "import --interop-from .github/agents --framework claude --description brief.json"
                " --overwrite",
            ],
            selector="--interop-from",
        ),
        Command(
            "convert",
            "Import a team along with its references",
            rpc("convert", views.transfer),
            _source("--convert-from"),
            *_TRANSFER,
            _framework("--interop-source-framework", _SOURCE_FORMAT),
            examples=["convert --convert-from .github/agents --framework gemini"],
            selector="--convert-from",
        ),
        Command(
            "bridge",
            "Write stubs that point another host at a team",
            rpc("bridge", views.transfer),
            _source("--bridge-from"),
            *_TRANSFER,
            _framework("--bridge-source-framework", _SOURCE_FORMAT),
            Option("--bridge-check", "", "write nothing, and exit 1 if the stubs are stale"),
            examples=["bridge --bridge-from .github/agents --framework claude"],
            selector="--bridge-from",
        ),
    ),
    "Run agents under the policy": (
        Command(
            "launch",
            "Start a host under the project's write policy",
            actions.launch,
            Option("host", "HOST", "the host", choices=("claude", "codex"), required=True),
            Option("args", REST, "passed on to the host"),
            examples=["launch claude", "launch codex -- exec 'fix the failing test'"],
        ),
        Command(
            "staged list",
            "List the changes that agents have proposed",
            rpc("staged.list", views.staged_list),
            examples=["staged list"],
        ),
        Command(
            "staged show",
            "Show a proposed change as a diff",
            rpc("staged.show", views.staged_show),
            _SID,
            examples=["staged show SID"],
        ),
        Command(
            "staged apply",
            "Check a proposed change again, and make it",
            rpc("staged.apply", views.staged_apply),
            _SID,
            examples=["staged apply SID"],
        ),
        Command(
            "staged reject",
            "Discard a proposed change",
            rpc("staged.reject", views.staged_reject),
            _SID,
            Option("--reason", "TEXT", "why, for the ledger"),
            examples=["staged reject SID --reason 'out of scope'"],
        ),
        Command(
            "ledger verify",
            "Check that the runner's ledger is whole and unaltered",
            rpc("ledger.verify", views.ledger),
            examples=["ledger verify"],
        ),
    ),
    "Editors and shells": (
        Command(
            "lsp",
            "Run the language server on standard input",
            actions.lsp,
            Option("--stdio", "", "changes nothing; some editors always pass it"),
            examples=["lsp"],
        ),
        Command(
            "schema",
            "Print the JSON Schema of a brief",
            actions.schema,
            examples=["schema > brief.schema.json"],
        ),
        Command(
            "discover",
            "Print the OpenRPC description of the daemon",
            actions.discover,
            examples=["discover > openrpc.json"],
        ),
        Command(
            "completion",
            "Print the completion script for a shell",
            actions.completion,
            Option("shell", "SHELL", "the shell", choices=("bash", "zsh"), required=True),
            Option("words", REST, "print what could complete these words; the script calls this"),
            examples=["completion bash", "completion zsh"],
        ),
        Command("version", "Print the version", actions.version, examples=["version"]),
        Command("help", "Explain a command", actions.explain, examples=["help sync"]),
    ),
    "The daemon": (
        Command(
            "daemon start",
            "Start the daemon; other commands do so by themselves",
            actions.daemon_start,
            examples=["daemon start"],
            needs_daemon=True,
        ),
        Command(
            "daemon status",
            "Describe the running daemon, or exit 3",
            actions.daemon_status,
            examples=["daemon status"],
            needs_daemon=True,
        ),
        Command(
            "daemon stop",
            "Stop the daemon, and wait until it is gone",
            actions.daemon_stop,
            examples=["daemon stop"],
            needs_daemon=True,
        ),
        Command(
            "daemon install",
            "Write the systemd user units",
            actions.daemon_install,
            Option("--overwrite", "", "replace units that this command did not write"),
            examples=["daemon install"],
        ),
    ),
}

COMMANDS = {command.name: command for section in SECTIONS.values() for command in section}


def subcommands(prefix: str) -> list[str]:
    """The words that can follow `prefix` in a command's name."""
    start = f"{prefix} " if prefix else ""
    following = (name.removeprefix(start).split()[0] for name in COMMANDS if name.startswith(start))
    return list(dict.fromkeys(following))
