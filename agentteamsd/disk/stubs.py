"""Creates control-plane stubs, only where nothing has that name."""

from collections.abc import Iterable
from contextlib import suppress

from agentteamsd.disk.durable import create
from agentteamsd.disk.folders import Folders
from agentteamsd.model.files import Change


def create_stubs(root: str, stubs: Iterable[Change]) -> None:
    with Folders(root) as folders:
        for stub in stubs:
            assert stub.after
            folder, name = folders.holding(stub.path, create=True)
            with suppress(FileExistsError):
                create(name, stub.after.content, folder=folder, mode=0o644, flush=True)
