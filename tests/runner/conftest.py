import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.runner.team import Team


@cache
def oldest_python():
    found = [shutil.which("python3.9"), *Path.home().glob(".pyenv/versions/3.9.*/bin/python3")]
    for path in filter(None, found):
        if subprocess.run([path, "-c", ""], capture_output=True).returncode == 0:
            return str(path)
    return None


@pytest.fixture(params=["current", "3.9"])
def python(request):
    if request.param == "current":
        return sys.executable
    return oldest_python() or pytest.skip("Python 3.9 is not installed")


@pytest.fixture
def team(project):
    return Team(project)


@pytest.fixture
def successor(daemon, project):
    """For a test that kills its daemon: stops the one that a shim starts in its place."""
    yield
    project.run("daemon", "stop")
