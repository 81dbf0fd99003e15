import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.hosts import install
from tests.hosts.lab import Lab


@pytest.fixture
def lab():
    assert install.is_installed(), "The pinned hosts are missing: run `make test-hosts`."
    # Not under /tmp: that is private to the namespace, and hosts' sandboxes let anyone write there.
    with (
        tempfile.TemporaryDirectory(prefix="hosts-", dir="/var/tmp") as root,
        closing(Lab(Path(root).resolve())) as lab,
    ):
        yield lab
