"""A sign of life during a long call. It runs on a timer signal, so a quick call pays nothing."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterator

QUIET_SECONDS = 0.7
FRAME_SECONDS = 0.1
FRAMES = "|/-\\"
CLEAR_LINE = "\r\x1b[K"


@contextlib.contextmanager
def spinner(label: str) -> Iterator[None]:
    started = time.monotonic()
    drawn = 0

    def draw(*_: object) -> None:
        nonlocal drawn
        drawn += 1
        _write(f"{FRAMES[drawn % len(FRAMES)]} {label} ({time.monotonic() - started:.0f} s)")

    signal.signal(signal.SIGALRM, draw)
    signal.setitimer(signal.ITIMER_REAL, QUIET_SECONDS, FRAME_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if drawn:
            _write("")


def _write(text: str) -> None:
    # Not through sys.stderr, whose buffer a signal handler must not re-enter.
    os.write(sys.stderr.fileno(), f"{CLEAR_LINE}{text}".encode())
