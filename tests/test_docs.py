"""The demo and the manual's examples run, and its links lead somewhere."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import BIN

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / page).read_text())


def test_the_demo_leaves_nothing_behind(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("d")
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "TMPDIR": str(scratch)}
    demo = [sys.executable, ROOT / "examples/demo.py"]
    output = subprocess.check_output(demo, env=env, text=True)
    assert "reviewer.md followed" in output
    assert re.search(r"coder +claude +no", output)
    assert list(scratch.iterdir()) == []


def test_the_tutorial(project, daemon):
    env = daemon.env | {"PATH": f"{BIN}:{daemon.env['PATH']}"}
    script = "".join(blocks("docs/tutorial.md", "bash"))
    output = subprocess.check_output(["bash", "-ec", script], cwd=project.root, env=env, text=True)
    assert re.findall(r"coder +claude +(\w+)", output) == ["yes", "no"]
    assert "sync --approve" in output
    assert {Path(path).parent.name for path in project.files()} == {"", "agents", "references"}


@pytest.mark.parametrize("brief", blocks("docs/brief.md", "json"), ids=lambda _: "")
def test_the_example_briefs(project, brief):
    project.team().write("brief.json", json.loads(brief))
    assert project.call("sync")["ok"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
