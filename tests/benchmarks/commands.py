"""Every command as a whole process: on a project that the daemon has not seen, and again."""

from functools import partial
from statistics import median

from tests.benchmarks.measure import cli, ms, new_team, table
from tests.support import SWITCH, running_daemon

SIZES = (30, 1_000)
_HOSTS = ("claude", "copilot-vscode", "codex", "goose", "gemini", "opencode", "cursor", "cai")
_POLICY = SWITCH | {"write_policy_frameworks": ["claude", "codex"]}

# label: (arguments, the command that sets the scene, the brief's other keys)
_COMMANDS = {
    "`sync`": ("sync", None, {}),
    "`sync` under the switch": ("sync", None, _POLICY),
    "`sync --dry-run`": ("sync --dry-run", None, {}),
    "`sync --check`": ("sync --check", "sync", {}),
    "`audit`": ("audit", "sync", {}),
    "`audit` under the switch": ("audit", "sync", _POLICY),
    "`status`": ("status", "sync", {}),
    "`resolve`": ("resolve --framework claude", None, _POLICY),
    "`preflight`": ("preflight", "sync", {}),
    **{
        f"`import` to {host}": (f"import --interop-from agents --framework {host}", None, {})
        for host in _HOSTS
    },
    "`convert`": ("convert --convert-from agents --framework codex", None, {}),
    "`bridge`": ("bridge --bridge-from agents --framework codex", None, {}),
    "`undo`": ("undo", "sync", {}),
    "`eject`": ("eject", "sync", {}),
}
_ONCE_ONLY = ("undo", "eject")


def main(scratch):
    columns = [f"{size:,}, {run}" for size in SIZES for run in ("cold", "warm")]
    rows = (_row(scratch, label, *command) for label, command in _COMMANDS.items())
    table("Every command, ms", ["Command", *columns], rows)


def _row(scratch, label, arguments, scene, keys):
    row = [label]
    for size in SIZES:
        with running_daemon() as daemon:
            cold = []
            for _ in range(3):
                project = new_team(scratch, daemon, size, **keys)
                if scene:
                    cli(project, scene, "--no-daemon")
                command = partial(cli, project, *arguments.split())
                cold.append(ms(command))
            warm = "" if arguments in _ONCE_ONLY else median(ms(command) for _ in range(5))
        row += [median(cold), warm]
    return row
