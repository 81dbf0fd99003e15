import pytest

from tests.rpc.support import connect


@pytest.fixture
async def ws(project):
    async with connect(project.daemon.socket) as socket:
        yield socket
