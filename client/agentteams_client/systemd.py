"""Installing the systemd user units, pointed at this Python and this home."""

import os
import re
import sys
from pathlib import Path

from agentteams_client.errors import ClientError
from agentteams_client.rendezvous import DAEMON, SOCKET

TEMPLATES = Path(__file__).with_name("units")
UNITS = ("agentteamsd.socket", "agentteamsd.service")
MARK = b"# From agentteamsd."


def install(home: str, *, overwrite: bool) -> list[str]:
    """Write the units, and return their paths. Enabling them is left to the user."""
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    folder = Path(config, "systemd", "user")
    units = {folder / name: _fill((TEMPLATES / name).read_text(), home) for name in UNITS}
    for path in units:
        if not overwrite and path.exists() and not path.read_bytes().startswith(MARK):
            raise ClientError(f"{path} is someone else's unit. Use --overwrite to replace it.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in units.items():
        path.unlink(missing_ok=True)  # `systemctl link` and `mask` leave symlinks here
        path.write_text(text, encoding="utf-8")
    return [str(path) for path in units]


def _fill(template: str, home: str) -> str:
    values = {
        "ListenStream": _literal(os.path.join(home, SOCKET)),
        "ExecStart": " ".join([f'"{_literal(sys.executable)}"', *DAEMON[1:]]),
        "Environment": f'"AGENTTEAMS_HOME={_literal(home)}"',
    }
    setting = re.compile(rf"^({'|'.join(values)})=.*", re.MULTILINE)
    return setting.sub(lambda match: f"{match[1]}={values[match[1]]}", template)


def _literal(path: str) -> str:
    if not path.isprintable() or set(path) & set("\"'\\$"):
        raise ClientError(
            f"A systemd unit cannot name {path}. "
            "Use a path without quotes, backslashes, dollar signs or control characters."
        )
    return path.replace("%", "%%")
