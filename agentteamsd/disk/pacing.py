"""Keeps a long job in a thread from starving the event loop.

Python takes its lock from a thread only once another has waited a whole interval, and each release
starts that wait anew. A job that releases it for microseconds at a time, to hash or to stat, can
so keep it for as long as it runs.
"""

import time

_STRETCH_SECONDS = 0.003
_last_rest = 0.0


def give_way() -> None:
    global _last_rest
    if time.monotonic() - _last_rest > _STRETCH_SECONDS:
        time.sleep(1e-6)  # in practice, about as long as a waiting thread takes to wake
        _last_rest = time.monotonic()
