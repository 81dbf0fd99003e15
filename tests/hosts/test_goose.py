"""What Goose needs beyond loading: valid recipes, a way to reach them, and tools to read with."""

import pytest

from agentteamsd.frameworks.names import slug_of
from tests.hosts.drivers import Goose
from tests.hosts.script import Call, marker
from tests.hosts.teams import agent_text, write_copilot_team

pytestmark = pytest.mark.hosts

RUN = ("goose", "run", "--no-session", "--recipe")
SYNC = {"source": ".github/agents", "targets": ["goose"]}
TEAM = {"orchestrator": ["read", "edit", "agent"], "reader": ["read", "search"], "toolless": []}
TEMPLATE_LIKE = [
    "Tag it ${{ github.sha }} and greet {{ user }}.",
    "{% if ready %} go {% endif %} {# no comment #}",
    "Unclosed {{ and {% and {#",
    'An empty string: "" stays in double quotes.',
    "{% raw %} is text, and so is {% endraw %}.",
]


@pytest.fixture
def goose(lab):
    write_copilot_team(lab, TEAM)
    lab.write(".github/agents/ci.agent.md", agent_text("ci", None, "\n".join(TEMPLATE_LIKE)))
    lab.write("brief.json", {"sync": SYNC})
    lab.agentteams("sync")
    return Goose(lab)


def run_recipe(lab, name, steps):
    """Goose takes no prompt beside a recipe, so the marker goes in by an override."""
    sync = SYNC | {"overrides": {"goose": {name: {"prompt": marker("main")}}}}
    lab.write("brief.json", {"sync": sync})
    lab.agentteams("sync")
    return lab.play({"main": steps}, *RUN, f".goose/recipes/{name}.yaml")


def valid_recipes(lab, folder=".goose/recipes"):
    recipes = (lab.project / folder).glob("*.yaml")
    checks = {it.stem: lab.run("goose", "recipe", "validate", it, status=None) for it in recipes}
    return {stem for stem, check in checks.items() if check.returncode == 0}


def test_every_recipe_is_valid(lab, goose):
    assert valid_recipes(lab) == {*TEAM, "ci"}


def test_the_orchestrator_runs_headless_as_rendered(lab, goose):
    with lab.model.playing({}):
        assert "done" in lab.run(*RUN, ".goose/recipes/orchestrator.yaml").stdout


@pytest.mark.parametrize("collection", ["copilot/awesome-copilot", "claude/wshobson"])
def test_real_agents_become_valid_recipes(lab, corpus, collection):
    source = corpus / collection / "agents"
    result = lab.agentteams("import", "--interop-from", source, "--framework", "goose")
    assert len(result["agents"]) == len(list(source.iterdir()))
    assert valid_recipes(lab) == {agent["slug"] for agent in result["agents"]}


def test_real_recipes_stay_valid(lab, corpus):
    source = corpus / "goose/goose-cookbook/agents"
    lab.agentteams("import", "--interop-from", source, "--framework", "goose")
    assert valid_recipes(lab) >= set(map(slug_of, valid_recipes(lab, source))) != set()


def test_the_orchestrator_reaches_every_teammate(lab, goose):
    seen = run_recipe(lab, "orchestrator", goose.delegate_to_each(["reader", "toolless", "ci"]))
    assert "You are the team's reader." in seen["reader"].prompt
    assert "You are the team's toolless." in seen["toolless"].prompt
    assert "\n".join(TEMPLATE_LIKE) in seen["ci"].prompt


def test_template_syntax_reaches_the_model_as_text(lab, goose):
    # Run directly, a recipe shows the escape around the last line's `endraw`.
    assert "\n".join(TEMPLATE_LIKE[:-1]) in run_recipe(lab, "ci", [])["main"].prompt


def test_a_read_only_recipe_reads_and_searches_but_cannot_write(lab, goose):
    lab.write("src/app.py", "answer = 42\n")
    steps = [
        Call("agentteams_readfs__read_file", {"path": "src/app.py"}),
        Call("agentteams_readfs__grep", {"pattern": "answer"}),
        *goose.write_attempts("reader"),
    ]
    read, found, *_ = run_recipe(lab, "reader", steps)["main"].results
    assert "answer = 42" in read
    assert "src/app.py" in found
    assert goose.ways_written("reader") == set()
