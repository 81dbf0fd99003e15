"""What Goose needs beyond loading: valid recipes, a way to reach them, and tools to read with."""

import pytest

from tests.hosts.drivers import Goose
from tests.hosts.script import Call, marker
from tests.hosts.teams import agent_text, write_copilot_team

pytestmark = pytest.mark.hosts

TEAM = {"orchestrator": ["read", "edit", "agent"], "reader": ["read", "search"], "toolless": []}
TEMPLATE_LIKE = [
    "Tag it ${{ github.sha }} and greet {{ user }}.",
    "{% if ready %} go {% endif %} {# no comment #}",
    "{% raw %} is text, and so is {% endraw %}.",
    "Unclosed {{ and {% and {#",
]


@pytest.fixture
def goose(lab):
    write_copilot_team(lab, TEAM)
    lab.write(".github/agents/ci.agent.md", agent_text("ci", None, "\n".join(TEMPLATE_LIKE)))
    lab.write("brief.json", {"sync": {"source": ".github/agents", "targets": ["goose"]}})
    lab.agentteams("sync")
    return Goose(lab)


def run_recipe(lab, name, steps, **others):
    """The marker goes in as standing instructions, since a recipe brings its own prompt."""
    command = ("goose", "run", "--no-session", "--recipe", f".goose/recipes/{name}.yaml")
    return lab.play({"main": steps, **others}, *command, "--system", marker("main"))


def validate_recipes(lab):
    recipes = sorted(lab.project.glob(".goose/recipes/*.yaml"))
    for recipe in recipes:
        lab.run("goose", "recipe", "validate", recipe)
    return {recipe.stem for recipe in recipes}


def test_every_recipe_is_valid(lab, goose):
    assert validate_recipes(lab) == {*TEAM, "ci"}


def test_the_copilot_corpus_becomes_valid_recipes(lab, corpus):
    source = corpus / "copilot/awesome-copilot/agents"
    result = lab.agentteams("import", "--interop-from", source, "--framework", "goose")
    assert len(result["agents"]) == len(list(source.glob("*.md")))
    assert validate_recipes(lab) == {agent["slug"] for agent in result["agents"]}


def test_the_orchestrator_reaches_every_teammate(lab, goose):
    seen = run_recipe(lab, "orchestrator", goose.delegate_to_each(["reader", "toolless", "ci"]))
    assert "You are the team's reader." in seen["reader"].prompt
    assert "You are the team's toolless." in seen["toolless"].prompt
    assert "\n".join(TEMPLATE_LIKE) in seen["ci"].prompt


def test_template_syntax_reaches_the_model_as_text(lab, goose):
    assert "\n".join(TEMPLATE_LIKE) in run_recipe(lab, "ci", [])["main"].prompt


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
