import tempfile
from pathlib import Path

import pytest

from tests.codex.support import User


@pytest.fixture
def user(project):
    # Not under /tmp: the orchestrator could write there, so the launcher would refuse the program.
    with tempfile.TemporaryDirectory(prefix="codex-", dir="/var/tmp") as home:
        yield User(project, Path(home).resolve())
