"""Past each stated limit on files and teams: a clear refusal, from a daemon with little memory."""

import json
import os
import re
import resource
import sys
from pathlib import Path

import pytest

from agentteamsd.model import limits
from tests.safety.support import SOURCE, TARGET, refusal, rendered, state_of
from tests.support import Project, copilot_agent, running_daemon, until

# Less than TEAM_BYTES, so a team that is too large has to be refused unread.
MEMORY = 200 * limits.MIB
BIG = f"{SOURCE}/big.agent.md"


@pytest.fixture(scope="module")
def capped():
    if sys.platform != "linux":
        pytest.skip("only Linux can cap the memory of another process")
    with running_daemon() as daemon:
        # Threads reserve stacks that they never use, so the cap is put on top of those.
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        cap = int(re.search(r"VmData:\s+(\d+)", status)[1]) * limits.KIB + MEMORY
        resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield daemon


@pytest.fixture
def project(capped, tmp_path):
    project = Project(tmp_path.resolve() / "project", capped).team()
    yield project
    project.call("unwatch")


def sparse(path, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.truncate(path, size)


def errors(project):
    findings = project.call("sync")["teams"]["claude"]["findings"]
    return {f["path"]: f["message"] for f in findings if f["severity"] == "error"}


def test_an_agent_file_may_be_as_large_as_its_limit_and_no_larger(project):
    agent = copilot_agent(body="x" * (limits.AGENT_FILE_BYTES - len(copilot_agent(body=""))))
    project.write(BIG, agent)
    assert errors(project) == {}
    project.write(BIG, agent + "x")
    assert "limit of 1 MiB" in errors(project)[BIG]
    assert (project / TARGET / "big.md").exists()


@pytest.mark.parametrize("path", [BIG, f"{TARGET}/references/build-log.json"])
def test_a_huge_file_is_never_read(project, path):
    sparse(project / path, 2**36)
    assert "limit of 16 MiB" in errors(project)[path]


def test_a_huge_brief_is_never_read(project):
    sparse(project / "brief.json", 2**36)
    assert "limit of 16 MiB" in refusal(project, "sync").message


def test_a_device_is_never_read(project):
    (project / BIG).symlink_to("/dev/zero")
    assert "outside the project" in errors(project)[BIG]


def too_many_bytes(folder):
    for number in range(limits.TEAM_BYTES // limits.FILE_BYTES + 1):
        sparse(folder / f"{number}.bin", limits.FILE_BYTES)
    return "over 256 MiB"


def too_many_bytes_behind_links(folder):
    sparse(folder / "one.bin", limits.FILE_BYTES)
    for number in range(limits.TEAM_BYTES // limits.FILE_BYTES):
        (folder / f"{number}.bin").symlink_to("one.bin")
    return "over 256 MiB"


def too_many_files(folder):
    sparse(folder / "one.txt", 0)
    for number in range(limits.TEAM_FILES):
        os.link(folder / "one.txt", folder / f"{number}.txt")
    return "more than 20,000 files"


def too_deep(folder):
    folder.joinpath(*"d" * limits.FOLDER_DEPTH).mkdir(parents=True)
    return "more than 16 deep"


@pytest.mark.parametrize(
    ("team", "excess"),
    [
        (SOURCE, too_many_bytes),
        (TARGET, too_many_bytes),
        (SOURCE, too_many_bytes_behind_links),
        (SOURCE, too_many_files),
        (SOURCE, too_deep),
    ],
)
def test_a_team_past_a_limit_is_refused_until_it_is_back_within_it(project, team, excess):
    project.call("watch")
    cause = excess(project / "excess")
    (project / "excess").rename(project / team / "excess")
    project.agent("coder", body="Held up.")
    refused = refusal(project, "sync")
    assert (refused.code, cause in refused.message) == (1006, True)
    until(lambda: state_of(project) == "failing")
    (project / team / "excess").rename(project / "excess")
    rendered(project, "coder", "Held up.")


def test_a_team_of_too_many_agents_is_refused(project):
    document = project.call("import", interop_from=SOURCE, framework="cai")["written"][0]
    team = json.loads(project.read(document))
    one = team["agents"][0]
    team["agents"] = [
        one | {"slug": f"a{n}", "name": f"a{n}"} for n in range(limits.TEAM_AGENTS + 1)
    ]
    assert "15,000 agents" in refusal(project, "import", cai=team, framework="claude").message


def test_a_commit_may_span_more_folders_than_a_process_starts_with_handles_for(project):
    for number in range(300):
        project.write(f"{SOURCE}/references/{number}/page.md", "A page.")
    convert = ["convert", "--convert-from", SOURCE, "--framework", "claude", "--no-daemon"]
    done = project.run(*convert, wrapper=["sh", "-c", 'ulimit -S -n 256 && exec "$@"', "sh"])
    assert done.returncode == 0, done.stderr
    assert len(list((project / TARGET).glob("references/*/page.md"))) == 300


def alias_bomb():
    levels = (f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]\n" for n in range(12))
    return "l0: &l0 [x]\n" + "".join(levels)


@pytest.mark.parametrize(
    ("header", "cause"),
    [(alias_bomb(), "100 aliases"), (f"deep:\n{'- ' * 50_000}x\n", "32 levels")],
    ids=["aliases", "nesting"],
)
def test_yaml_past_a_limit_is_an_error_in_that_file(project, header, cause):
    project.write(BIG, copilot_agent(extra=header))
    assert cause in errors(project)[BIG]


@pytest.mark.parametrize("depth", [limits.NESTING_DEPTH + 1, 100_000])
def test_a_brief_nested_too_deeply_is_refused(project, depth):
    project.write("brief.json", '{"a":' * depth + "1" + "}" * depth)
    assert "32 levels" in refusal(project, "sync").message
