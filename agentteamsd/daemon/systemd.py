"""systemd's protocols: socket activation, readiness and the watchdog."""

import asyncio
import os
import socket

_FIRST_PASSED = 3


def activated_socket() -> socket.socket | None:
    if os.environ.get("LISTEN_PID") != str(os.getpid()):
        return None
    listener = socket.socket(fileno=_FIRST_PASSED)
    listener.set_inheritable(False)
    return listener


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            abstract = address.startswith("@")
            manager.sendto(state.encode(), f"\0{address[1:]}" if abstract else address)


async def feed_watchdog() -> None:
    while microseconds := int(os.environ.get("WATCHDOG_USEC", 0)):
        notify("WATCHDOG=1")
        await asyncio.sleep(microseconds / 2e6)


def logs_to_journal() -> bool:
    # The variable is inherited by every program of a desktop session, so check that it is ours.
    status = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
