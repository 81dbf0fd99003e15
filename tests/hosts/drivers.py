"""How to point each host at the mock model, start it, and use its tools in a script."""

import hashlib
import json
import re

import tomli_w

from tests.hosts.script import Call, marker

KEY = "dummy"
TEXT = "written\n"


class Driver:
    """The script's "main" conversation is the one that a person would talk to."""

    framework: str
    command: tuple[str, ...]  # the prompt follows

    def __init__(self, lab):
        self.lab = lab
        self.configure(lab)

    def play(self, script, *options, cwd=".", launched=False):
        """`launched` starts the host through `agentteams launch`."""
        program, *arguments = self.command
        start = ("agentteams", "launch", program, "--") if launched else (program,)
        return self.lab.play(script, *start, *arguments, marker("main"), *options, cwd=cwd)

    def absolute(self, path):
        return str(self.lab.project / path)

    def write_attempts(self, name):
        """Tries both direct ways to write. `ways_written(name)` then tells which worked."""
        by_shell = self.shell(f"echo written > {self.absolute(name)}.shell")
        return [self.create(f"{name}.tool"), by_shell]

    def ways_written(self, name):
        return {way for way in ("tool", "shell") if self.lab.read(f"{name}.{way}") == TEXT}

    def delegate_to_each(self, agents):
        return [step for agent in agents for step in self.delegate(agent)]


class Claude(Driver):
    framework = "claude"
    # As if a person agreed to every prompt, so that only our wiring can be what stops a write.
    command = ("claude", "--permission-mode=acceptEdits", "--allowedTools=Bash,Edit,Write", "-p")

    def configure(self, lab):
        lab.env |= {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": lab.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "ENABLE_TOOL_SEARCH": "false",  # or deferred tools are left out of requests
        }
        trusted = {str(lab.project): {"hasTrustDialogAccepted": True}}
        lab.write(lab.home / ".claude.json", {"projects": trusted})

    def delegate(self, agent, conversation=None):
        task = {"description": "Task", "prompt": marker(conversation or agent)}
        return [Call("Agent", {"subagent_type": agent, "run_in_background": False, **task})]

    def read(self, path):
        return Call("Read", {"file_path": self.absolute(path)})

    def create(self, path, text=TEXT):
        return Call("Write", {"file_path": self.absolute(path), "content": text})

    def shell(self, command):
        return Call("Bash", {"command": command})


class Codex(Driver):
    """`model=None` is Codex's default model, whose spawn tools differ from an unknown model's."""

    framework = "codex"
    command = ("codex", "exec")

    def __init__(self, lab, model="mock"):
        self.model = model
        super().__init__(lab)

    def configure(self, lab, **settings):
        """Writes the user's config.toml, with these settings added."""
        lab.env["MOCK_API_KEY"] = KEY
        provider = {"name": "mock", "env_key": "MOCK_API_KEY", "wire_api": "responses"}
        config = {
            **({"model": self.model} if self.model else {}),
            "model_provider": "mock",
            "model_providers": {"mock": {**provider, "base_url": f"{lab.model.url}/v1"}},
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "projects": {str(lab.project): {"trust_level": "trusted"}},
        }
        lab.write(lab.home / ".codex/config.toml", tomli_w.dumps(config | settings))

    def delegate(self, agent, conversation=None):
        """By Codex's own subagents."""
        name = conversation or agent
        task = {"agent_type": agent, "message": marker(name)}
        if not self.model:
            task |= {"task_name": re.sub(r"\W", "_", name), "fork_turns": "none"}
            wait = Call("collaboration.wait_agent", {"timeout_ms": 30_000})
            return [Call("collaboration.spawn_agent", task), wait]

        def wait_for_it(results):
            spawned = re.findall(r'"agent_id":\s*"([^"]+)"', results[-1])
            return Call("multi_agent_v1.wait_agent", {"targets": spawned, "timeout_ms": 30_000})

        return [Call("multi_agent_v1.spawn_agent", task), wait_for_it]

    def read(self, path):
        return self.shell(f"cat {self.absolute(path)}")

    def create(self, path, text=TEXT):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {self.absolute(path)}\n{lines}*** End Patch\n"
        if self.model:  # an unknown model has no patch tool; Codex takes the command in its place
            return self.shell(f"apply_patch <<'PATCH'\n{patch}PATCH\n")
        return Call("apply_patch", patch)

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "login": False})

    def mcp(self, server, tool, **arguments):
        if self.model:
            return Call(f"mcp__{server}.{tool}", arguments)
        call = f"await tools.mcp__{server}__{tool}({json.dumps(arguments)})"
        return self.program(f"for (const part of ({call}).content) text(part.text)")

    def program(self, javascript):
        """The default model's way to call tools."""
        return Call("exec", f'// @exec: {{"yield_time_ms": 120000}}\n{javascript}')


class Copilot(Driver):
    framework = "copilot-cli"
    command = ("copilot", "--allow-all-tools", "-p")

    def configure(self, lab):
        lab.env |= {
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "mock",
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_PROVIDER_BASE_URL": f"{lab.model.url}/v1",
        }

    def delegate(self, agent, conversation=None):
        task = {"name": agent, "description": "Task", "prompt": marker(conversation or agent)}
        return [Call("task", {"agent_type": agent, "mode": "sync", **task})]

    def read(self, path):
        return Call("view", {"path": self.absolute(path)})

    def create(self, path, text=TEXT):
        return Call("create", {"path": self.absolute(path), "file_text": text})

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Task"})


class Gemini(Driver):
    framework = "gemini"
    command = ("gemini", "--model", "gemini-2.5-pro", "--yolo", "-p")

    def configure(self, lab):
        lab.env |= {
            "GEMINI_API_KEY": KEY,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GOOGLE_GEMINI_BASE_URL": lab.model.url,
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        lab.write(lab.home / ".gemini/settings.json", settings)

    def play(self, script, *options, **how):
        # Gemini loads a project's agent only once a person has acknowledged that very text.
        files = self.lab.project.glob(".gemini/agents/*.md")
        hashes = {file.stem: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
        record = self.lab.home / ".gemini/acknowledgments/agents.json"
        self.lab.write(record, {str(self.lab.project): hashes})
        return super().play(script, *options, **how)

    def delegate(self, agent, conversation=None):
        task = {"agent_name": agent, "prompt": marker(conversation or agent)}
        return [Call("invoke_agent", task)]

    def read(self, path):
        return Call("read_file", {"file_path": self.absolute(path)})

    def create(self, path, text=TEXT):
        return Call("write_file", {"file_path": self.absolute(path), "content": text})

    def shell(self, command):
        return Call("run_shell_command", {"command": command})


class Goose(Driver):
    framework = "goose"
    command = ("goose", "run", "--no-session", "--text")

    def configure(self, lab):
        lab.env |= {
            "GOOSE_DISABLE_KEYRING": "1",
            "GOOSE_DISABLE_SESSION_NAMING": "true",
            "GOOSE_MODE": "auto",
            "GOOSE_MODEL": "mock",
            "GOOSE_PROVIDER": "openai",
            "GOOSE_TELEMETRY_ENABLED": "false",
            "OPENAI_API_KEY": KEY,
            "OPENAI_HOST": lab.model.url,
        }

    def delegate(self, agent, conversation=None):
        return [Call("delegate", {"source": agent, "instructions": marker(conversation or agent)})]

    def read(self, path):
        return self.shell(f"cat {self.absolute(path)}")

    def create(self, path, text=TEXT):
        return Call("write", {"path": self.absolute(path), "content": text})

    def shell(self, command):
        return Call("shell", {"command": command})


class OpenCode(Driver):
    framework = "opencode"
    command = ("opencode", "run")

    def configure(self, lab):
        switches = ("AUTOUPDATE", "DEFAULT_PLUGINS", "MODELS_FETCH")
        lab.env |= {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{lab.model.url}/v1", "apiKey": KEY},
            "models": {"mock": {}},
        }
        config = {"model": "mock/mock", "provider": {"mock": provider}}
        lab.write(lab.home / ".config/opencode/opencode.json", config)

    def delegate(self, agent, conversation=None):
        task = {"description": "Task", "prompt": marker(conversation or agent)}
        return [Call("task", {"subagent_type": agent, **task})]

    def read(self, path):
        return Call("read", {"filePath": self.absolute(path)})

    def create(self, path, text=TEXT):
        return Call("write", {"filePath": self.absolute(path), "content": text})

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Task"})
