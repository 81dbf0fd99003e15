"""An event loop that works inside a host's sandbox."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from contextvars import Context
from typing import TypeVarTuple

Args = TypeVarTuple("Args")


class PipeWokenLoop(asyncio.SelectorEventLoop):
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
