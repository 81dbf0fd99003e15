"""A moment of the load benchmark, for its checks alone."""

import sys

import pytest

from tests.benchmarks import load


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_fifty_clients_lose_no_write_and_meet_no_failure(tmp_path):
    result = load.run(tmp_path.resolve(), seconds=1)
    assert load.faults_in(result) == {}, result
    assert min(result["edits"], result["audits"], result["imports"]) > 0
