import json
import shutil
from pathlib import Path

import pytest

from tests.client.support import ROOT, documented, program
from tests.support import SWITCH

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
