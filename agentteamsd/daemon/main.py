"""The `agentteamsd` command."""

import argparse
import asyncio
import gc
import signal
import sys
from pathlib import Path

from agentteams_client import rendezvous
from agentteamsd.daemon.loop import PipeWokenLoop
from agentteamsd.disk.state import check_private
from agentteamsd.model.finding import Refusal


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="agentteamsd",
        description="The daemon behind `agentteams`, which starts it when it is needed.",
    )
    parser.add_argument("--version", action="version", version=rendezvous.VERSION)
    parser.add_argument("--stdio", action="store_true", help="serve one client on standard input")
    parser.add_argument(
        "--idle-exit",
        type=float,
        metavar="SECONDS",
        help="leave after this long with no request and nothing to watch",
    )
    options = parser.parse_args()
    home = Path(rendezvous.home()).resolve()
    try:
        if home.exists():
            check_private(home)
        if options.stdio:
            gc.disable()  # the process is short, and plans make many objects but no cycles
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # so a commit is finished
            with asyncio.Runner(loop_factory=PipeWokenLoop) as runner:
                runner.run(_serve_one_client(home))
        else:
            from agentteamsd.daemon.server import run

            run(home, options.idle_exit)
    except Refusal as refusal:
        sys.exit(f"agentteamsd: {refusal} {refusal.findings[0].fix}")
    except OSError as problem:
        sys.exit(f"agentteamsd: {problem}")
    except KeyboardInterrupt:
        sys.exit(130)


async def _serve_one_client(home: Path) -> None:
    from agentteamsd.rpc.stdio import serve_stdio
    from agentteamsd.service.service import Service

    await serve_stdio(Service(home, resident=False))
