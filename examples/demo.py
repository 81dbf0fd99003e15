"""`make demo`: renders the example team in a scratch folder, edits it and audits it."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TEAM = Path(__file__).with_name("team")
AGENTTEAMS = Path(sys.executable).with_name("agentteams")
SOURCE, OUTPUT = ".github/agents/reviewer.agent.md", ".claude/agents/reviewer.md"
EDIT = "Check that every error message names its fix."


def agentteams(*arguments: str) -> None:
    print(f"\n$ agentteams {' '.join(arguments)}", flush=True)
    subprocess.run([AGENTTEAMS, *arguments], check=True)


def edit_an_agent() -> None:
    print(f"\n$ echo '{EDIT}' >> {SOURCE}")
    with open(SOURCE, "a") as source:
        print(EDIT, file=source)
    saved = time.monotonic()
    while EDIT not in (rendered := Path(OUTPUT).read_text()):
        if time.monotonic() - saved > 30:
            sys.exit(f"{OUTPUT} did not follow its source.")
        time.sleep(0.001)
    print(f"{OUTPUT} followed in {(time.monotonic() - saved) * 1000:.0f} ms:\n")
    print(rendered[: rendered.index(EDIT) + len(EDIT)])


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="demo-") as scratch:
        os.environ["AGENTTEAMS_HOME"] = f"{scratch}/home"
        os.chdir(shutil.copytree(TEAM, f"{scratch}/project"))
        try:
            agentteams("init", "--write-policy")
            agentteams("watch")
            edit_an_agent()
            agentteams("audit")
        finally:
            agentteams("daemon", "stop")


if __name__ == "__main__":
    main()
