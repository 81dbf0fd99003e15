"""The documented set-up, in real shells, with a real Tab key."""

import os
import pty

import pytest

from tests.client.support import documented, program, read_screen

TYPED = {
    "syn\t": "sync",
    "--json staged ap\t": "--json staged apply",
    "sync --dr\t": "sync --dry-run",
    "resolve --framework cl\t": "resolve --framework claude",
    "resolve --framework=go\t": "resolve --framework=goose",
    "init --targets claude,gem\t": "init --targets claude,gemini",
    "launch co\t": "launch codex",
    "audit .github/ag\t": "audit .github/agents",
    "sync --description bri\t": "sync --description brief.json",
}
SHELLS = {
    "bash": (["--norc", "-i"], ""),
    "zsh": (["-f", "-i"], "bindkey -e; autoload -U compinit; compinit -u -D\n"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(user, shell):
    flags, prelude = SHELLS[shell]
    (user.root / "rc").write_text(prelude + documented("commands.md", "Completion", shell))
    screen, tty = pty.openpty()
    streams = {"stdin": tty, "stdout": tty, "stderr": tty}
    with user.start(program(shell), *flags, **streams, start_new_session=True) as process:
        os.close(tty)
        try:
            os.write(screen, b"source ~/rc; PS1='ready''>'\n")
            read_screen(screen, until="ready>")
            for keys in TYPED:
                # Ctrl-A goes back to the start, to record the line instead of running it.
                os.write(screen, f"agentteams {keys}\x01>>~/lines echo \n".encode())
                wait_for_prompt(screen)
        finally:
            process.kill()
            os.close(screen)
    lines = [line.rstrip("/") for line in (user.root / "lines").read_text().splitlines()]
    assert lines == [f"agentteams {line}" for line in TYPED.values()]


def wait_for_prompt(screen):
    seen = ""
    while "ready>" not in seen.partition("\n")[2]:
        seen += os.read(screen, 4096).decode()
