import pytest

from agentteamsd.frameworks.detect import detect
from agentteamsd.frameworks.host import Context
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework
from agentteamsd.model.files import File
from tests.frameworks.support import READER, power, read_one, render, scopes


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
