import json
import os
import pty
import select
import shutil
import termios
from pathlib import Path

import pytest

from tests.client.support import ROOT, agent_text, documented, program
from tests.support import SWITCH, until

pytestmark = pytest.mark.hosts

SLIPS = {
    # file: (line number, as typed, as fixed)
    "brief.json": (
        1,
        '{"name": "é🙂", "write-policy": "default",',
        '{"name": "é🙂", "write_policy": "default",',
    ),
    ".github/agents/reviewer.agent.md": (3, "tools: [read, serach]", "tools: [read, search]"),
}


@pytest.mark.parametrize("file", SLIPS)
def test_neovim_flags_an_unsaved_slip_and_fixes_it(user, file):
    number, typed, fixed = SLIPS[file]
    config = user.root / "init.lua"
    config.write_text(documented("editors.md", "Neovim", "lua"))
    before = user.files()
    user.env |= {"NUMBER": str(number), "LINE": typed}
    script = Path(__file__).with_name("quick_fix.lua")
    nvim = user.run(program("nvim"), "--headless", "-n", "-u", config, file, "-S", script)
    assert json.loads(nvim.stdout) == {"source": "agentteams", "fixed": fixed}
    assert user.files() == before


def test_helix_flags_a_slip_and_fixes_it(user):
    (user.project / ".helix").mkdir()
    settings = documented("editors.md", "Helix", "toml")
    (user.project / ".helix" / "languages.toml").write_text(settings)
    user.write_agent("reviewer", "read, serach")
    path = user.agents / "reviewer.agent.md"
    screen, tty = pty.openpty()
    termios.tcsetwinsize(tty, (24, 200))
    seen = bytearray()

    def press(keys, until_shown):
        def shown():
            while select.select([screen], [], [], 0)[0]:
                seen.extend(os.read(screen, 65536))
            return until_shown.encode() in seen

        seen.clear()
        os.write(screen, keys.encode())
        until(shown)

    streams = {"stdin": tty, "stdout": tty, "stderr": tty}
    with user.start(program("hx"), f"{path}:3:16", **streams, start_new_session=True) as helix:
        try:
            press("", until_shown="unknown-tool")
            press(" a", until_shown="Change")
            press("\r:w\r", until_shown="written")
        finally:
            helix.kill()
            os.close(tty)
            os.close(screen)
    assert path.read_text() == agent_text("read, search")


def test_the_node_example(user):
    node, example = program("node"), user.root / "example"
    shutil.copytree(ROOT / "examples" / "node", example, ignore=lambda *_: ["node_modules"])
    # The tester's own environment, which may say where npm finds packages.
    user.run(program("npm"), "install", "--ignore-scripts", "--no-audit", cwd=example, env=None)
    user.write_brief(**SWITCH)
    lines = user.run(node, "client.js", user.project, cwd=example).stdout.splitlines()
    assert [line for line in lines if not line.startswith("event")] == [
        "write policy: on",
        "imported 2 agents",
        "orchestrator: can write",
        "reviewer: cannot write",
    ]
    assert any(line.startswith("event") and line.endswith("rendered") for line in lines)
