from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import Project, running_daemon

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the corpus of real agent files is not beside this checkout")
    return CORPUS


@pytest.fixture(scope="session")
def shared_daemon():
    with running_daemon() as daemon:
        yield daemon


@pytest.fixture
def daemon():
    """A daemon of the test's own, which it may stop and start."""
    with running_daemon() as daemon:
        yield daemon


@pytest.fixture
def project(request, tmp_path):
    """An empty project, served by the test's `daemon` if it asks for one."""
    name = "daemon" if "daemon" in request.fixturenames else "shared_daemon"
    project = Project(tmp_path.resolve() / "project", request.getfixturevalue(name))
    yield project
    if name == "shared_daemon":
        project.call("unwatch")
