import shutil

import pytest

from agentteamsd.frameworks.detect import detect
from agentteamsd.frameworks.host import Context
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.files import File
from tests.frameworks.support import READER, power, read_one, render, scopes
from tests.support import Project


def framework_of(folder):
    return Framework(folder.parts[-3].replace("copilot", "copilot-vscode"))


@pytest.fixture(scope="module")
def readings(corpus):
    found = []
    for folder in sorted(corpus.glob("*/*/agents")):
        host = HOSTS[framework_of(folder)]
        for file in sorted(folder.glob("*.*")):
            text = File.of(file.read_bytes()).text()
            found.append((file.name, text, host.read(file.name, text)))
    return found


def test_every_file_with_a_header_imports(readings):
    skipped = [(text, reading) for _, text, reading in readings if not reading.agents]
    assert len(skipped) <= len(readings) / 100
    for text, reading in skipped:
        assert not text.startswith("---")
        assert [finding.code for finding in reading.findings] == ["not-an-agent"]


@pytest.mark.parametrize("target", Framework)
def test_every_agent_reaches_the_target_whole_and_no_stronger(readings, target):
    for name, source, reading in readings:
        for agent in reading.agents:
            named = (*(handoff.agent for handoff in agent.handoffs), *(agent.delegates or ()))
            context = Context(named, READER)
            text = render(target, agent, context)
            back = read_one(target, text, agent.slug)
            assert agent.body.strip() in back.body, name
            assert agent.framework in ("goose", "codex") or source.endswith(agent.body), name
            assert scopes(back) <= scopes(agent), name
            assert render(target, back, context) == text, name
            if granted := power(target, text, agent.slug):
                assert granted.unloadable is None, name
                own = HOSTS[agent.framework].folder == HOSTS[target].folder
                allowed = power(agent.framework, source).scopes if own else set()
                assert granted.scopes <= scopes(agent) | allowed, name


def test_each_collection_is_detected_by_its_files_alone(corpus):
    for folder in sorted(corpus.glob("*/*/agents")):
        files = {file.name: File.of(file.read_bytes()) for file in folder.glob("*.*")}
        assert detect("team", files) is framework_of(folder), folder


def test_each_collection_syncs_to_every_host_and_audits_no_stronger(
    corpus, shared_daemon, tmp_path
):
    targets = sorted(set(Framework) - {Framework.COPILOT_CLI})
    for number, folder in enumerate(sorted(corpus.glob("*/*/agents"))):
        project = Project(tmp_path.resolve() / str(number), shared_daemon)
        shutil.copytree(folder, project / "team", ignore=shutil.ignore_patterns("references"))
        project.brief(targets, {"source": "team"})
        teams = project.call("sync")["teams"]
        rendered = {agent["path"]: agent for agent in project.call("audit")["agents"]}
        host = HOSTS[framework_of(folder)]
        for target, team in teams.items():
            skipped = {it["path"] for it in team["findings"] if it["code"] == "not-an-agent"}
            assert team["ok"], (folder, target)
            assert len(team["agents"]) + len(skipped) == len(list(folder.glob("*.*")))
            for agent in team["agents"] if target != Framework.CAI else ():
                source = host.power(agent["source"], project.read(agent["source"]))
                assert set(rendered[agent["path"]]["scopes"]) <= source.scopes, (agent, target)
