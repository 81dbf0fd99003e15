"""The `agentteamsd` command. Loading is most of a short run's time, so each mode loads its own."""

import argparse
import gc
import sys
from pathlib import Path

from agentteams_client import rendezvous


def main() -> None:
    gc.disable()  # loading makes many objects and no garbage
    options = _options()
    if options.stdio:
        sys.modules["ssl"] = None  # type: ignore[assignment]  # asyncio then does without it
    from agentteamsd.disk.folders import allow_open_folders
    from agentteamsd.disk.state import check_private
    from agentteamsd.model.finding import Refusal

    allow_open_folders()
    home = Path(rendezvous.home()).resolve()
    try:
        if home.exists():
            check_private(home)
        if options.stdio:
            from agentteamsd.daemon.one_client import serve

            serve(home)
        else:
            from agentteamsd.daemon.server import run

            run(home, options.idle_exit)
    except Refusal as refusal:
        sys.exit(f"agentteamsd: {refusal} {refusal.findings[0].fix}")
    except OSError as problem:
        sys.exit(f"agentteamsd: {problem}")
    except KeyboardInterrupt:
        sys.exit(130)


def _options() -> argparse.Namespace:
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
    return parser.parse_args()
