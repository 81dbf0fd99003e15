"""After any sequence of edits, the watcher's output is a cold run's, byte for byte."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from tests.safety.support import SOURCE, TARGET
from tests.support import SWITCH, Project, copilot_agent, until

INSTRUCTIONS = ".github/copilot-instructions.md"
# It holds the project's own path.
NOT_COMPARED = ("settings.local.json",)
slugs = st.sampled_from(["coder", "reviewer", "tester", "Café"])
tools = st.sampled_from(["read", "read, search", "read, edit", "execute, web", "", None])
bodies = st.sampled_from(["One.", "Two.", "Ten.", "Line\r\nends.", "Ask @coder."])


class Editing(RuleBasedStateMachine):
    def __init__(self, daemon, folder, keys):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.keys = keys
        self.warm = Project(self.folder / "warm", daemon).team(["claude", "gemini"], **keys)
        self.warm.call("watch")

    def source(self, slug):
        return self.warm / f"{SOURCE}/{slug}.agent.md"

    @rule(slug=slugs, tools=tools, body=bodies, in_place=st.booleans())
    def save(self, slug, tools, body, in_place):
        if in_place:
            self.source(slug).write_text(copilot_agent(tools, body))
        else:
            self.warm.agent(slug, tools, body)

    @rule(slug=slugs)
    def delete(self, slug):
        self.source(slug).unlink(missing_ok=True)

    @rule(old=slugs, new=slugs)
    def rename(self, old, new):
        if self.source(old).exists():
            self.source(old).replace(self.source(new))

    @rule(slug=slugs, body=bodies)
    def break_and_mend(self, slug, body):
        self.source(slug).write_text("---\ntools: [read\n")
        assert self.warm.status()["state"] == "failing"
        self.warm.agent(slug, body=body)

    @rule(text=st.none() | bodies)
    def instruct(self, text):
        if text:
            self.warm.write(INSTRUCTIONS, text)
        else:
            (self.warm / INSTRUCTIONS).unlink(missing_ok=True)

    @rule(model=st.sampled_from(["haiku", "opus"]), slug=st.sampled_from(["coder", "tester"]))
    def override(self, model, slug):
        if not self.keys:  # under the switch this would wait for a person
            self.warm.brief(
                ["claude", "gemini"], {"overrides": {"claude": {slug: {"model": model}}}}
            )

    @rule(folder=st.sampled_from([SOURCE, ".github"]))
    def replace_the_source_folder_with_a_copy(self, folder):
        shutil.copytree(self.warm / folder, self.folder / "copy")
        (self.warm / folder).rename(self.folder / "gone")
        (self.folder / "copy").rename(self.warm / folder)
        shutil.rmtree(self.folder / "gone")

    @rule(slug=slugs)
    def delete_output(self, slug):
        (self.warm / f"{TARGET}/{slug.lower()}.md").unlink(missing_ok=True)

    @rule(method=st.sampled_from(["status", "audit", "preflight"]))
    def ask(self, method):
        self.warm.call(method)

    @rule()
    def compare(self):
        """A path that the daemon has never seen has no cache, memo or state."""
        cold = Project(tempfile.mkdtemp(dir=self.folder), self.warm.daemon)
        shutil.copytree(self.warm / ".github", cold / ".github")
        shutil.copy(self.warm / "brief.json", cold.root)
        cold.call("sync")
        wanted = outputs(cold)
        try:
            until(lambda: outputs(self.warm) == wanted)
        except AssertionError:
            assert outputs(self.warm) == wanted, self.warm.status()
        assert self.warm.status()["state"] == "ok"

    def teardown(self):
        try:
            self.compare()
        finally:
            self.warm.call("unwatch")


def outputs(project):
    try:
        return {
            p: content for p, content in project.files().items() if not p.endswith(NOT_COMPARED)
        }
    except FileNotFoundError:  # a commit is under way
        return None


@pytest.mark.parametrize(
    "keys", [{}, {**SWITCH, "write_policy_frameworks": ["claude"]}], ids=["plain", "switch"]
)
def test_warm_output_equals_a_cold_runs(shared_daemon, tmp_path, keys):
    budget = settings(
        max_examples=12,
        stateful_step_count=25,
        phases=[Phase.generate],  # a race does not shrink
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(
        lambda: Editing(shared_daemon, tmp_path.resolve(), keys), settings=budget
    )
