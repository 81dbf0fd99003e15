"""The life of `agentteamsd --stdio`, which may be inside a host's sandbox."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Callable
from contextvars import Context
from pathlib import Path
from typing import TypeVarTuple

from agentteamsd.rpc.stdio import serve_stdio
from agentteamsd.service.service import Service

Args = TypeVarTuple("Args")


def serve(home: Path) -> None:
    async def one_client() -> None:
        await serve_stdio(Service(home, resident=False))

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a commit is finished
    with asyncio.Runner(loop_factory=_PipeWokenLoop) as runner:
        runner.run(one_client())
    os._exit(0)  # all is flushed, and the client would wait for each object to be freed


class _PipeWokenLoop(asyncio.SelectorEventLoop):
    """Codex's sandbox denies the `send` with which a thread wakes asyncio, which then hangs."""

    def __init__(self) -> None:
        super().__init__()
        heard, self._bell = os.pipe()
        os.set_blocking(self._bell, False)
        self.add_reader(heard, os.read, heard, 4096)

    def call_soon_threadsafe(
        self, callback: Callable[[*Args], object], *args: *Args, context: Context | None = None
    ) -> asyncio.Handle:
        handle = super().call_soon_threadsafe(callback, *args, context=context)
        with contextlib.suppress(BlockingIOError):  # a full pipe wakes it too
            os.write(self._bell, b".")
        return handle
