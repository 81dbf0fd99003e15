"""Installs the pinned hosts into .cache/hosts: python -m tests.hosts.install"""

import json
import subprocess
from pathlib import Path

PREFIX = Path(__file__).resolve().parents[2] / ".cache" / "hosts"
MODULES = PREFIX / "node_modules"

PACKAGES = {
    "@aaif/goose-binary-linux-x64": "1.52.0",
    "@anthropic-ai/claude-code": "2.1.358",
    "@github/copilot": "1.0.102",
    "@google/gemini-cli": "0.72.0",
    "@openai/codex": "0.177.4",
    "opencode-ai": "1.19.5",
}

# With install scripts off, some packages' own launchers are stubs, so we name the real programs.
PROGRAMS = {
    "claude": MODULES / "@anthropic-ai/claude-code-linux-x64/claude",
    "codex": MODULES / "@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex",
    "copilot": MODULES / "@github/copilot-linux-x64/copilot",
    "gemini": MODULES / "@google/gemini-cli/bundle/gemini.js",
    "goose": MODULES / "@aaif/goose-binary-linux-x64/bin/goose",
    "opencode": MODULES / "opencode-linux-x64-baseline/bin/opencode",
}


def installed_version(package):
    manifest = MODULES / package / "package.json"
    return json.loads(manifest.read_text())["version"] if manifest.exists() else None


def is_installed():
    pinned = all(installed_version(name) == version for name, version in PACKAGES.items())
    return pinned and all(program.exists() for program in PROGRAMS.values())


def main():
    if is_installed():
        return
    PREFIX.mkdir(parents=True, exist_ok=True)
    options = ["--ignore-scripts", "--no-package-lock", "--no-save", "--no-audit", "--no-fund"]
    pins = [f"{name}@{version}" for name, version in PACKAGES.items()]
    subprocess.run(["npm", "install", "--prefix", PREFIX, *options, *pins], check=True)


if __name__ == "__main__":
    main()
