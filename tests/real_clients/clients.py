"""How each real client is pointed at the scripted model and run without a terminal."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx2
import tomlkit

from tests.support.app import COMMAND, free_port
from tests.support.site import wait_until

PACKAGES = [
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "opencode-ai@1.19.5",
    "@opencode-ai/plugin@1.19.3",
]
KEY = "made-up-key"


class RealClient:
    key = program = api = ""
    variables = {}
    # The words that come before the program.
    launcher = ()

    def __init__(self, *, packages, home, folder, model_url):
        self.packages, self.home, self.folder, self.model_url = packages, home, folder, model_url
        path = [packages / "node_modules" / ".bin", Path(shutil.which("node")).parent, "/usr/bin", "/bin"]
        self.env = {"HOME": str(home), "PATH": ":".join(map(str, path)), **self.variables}

    def run(self, *arguments):
        done = subprocess.run(
            [*self.launcher, self.program, *arguments],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def running(self, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command = [self.program, *arguments]
        with subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, **pipes) as process:
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def in_private(self):
        self.launcher = (COMMAND, "private")
        try:
            yield
        finally:
            del self.launcher

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def call_skill(self, call):
        return self.say(call)

    def after_connecting(self):
        """What the user is told to do next."""


class ClaudeCode(RealClient):
    key, program, api = "claude-code", "claude", "anthropic"
    remember = "mcp__memoryapp__remember"
    delegate = ("Agent", {"description": "Help", "subagent_type": "general-purpose"}, "prompt")
    variables = {
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
    }

    def reading(self, file):
        return "Read", {"file_path": str(file)}

    def writing(self, file):
        return "Write", {"file_path": str(file), "content": "new"}

    def shell(self, line):
        return "Bash", {"command": line}

    allowing_touch = ("--allowedTools=Bash(touch:*)", "--permission-mode=default")
    bypassing = ("--dangerously-skip-permissions",)

    def say_with(self, permissions, message):
        return self.run("-p", *permissions, message)

    # In a terminal: what shows once it takes input, and the keys that pick Allow once.
    ready = "shift+tab"
    allow_once = ("Right", "Space", "Enter", "Enter")
    deny = ("Up", "Enter")
    change = ("Right", "Down", "Down", "Space", "Enter", "Enter")
    asks_when_bypassed = True
    bypass = "--dangerously-skip-permissions"

    def skip_first_run(self, folders):
        """What a user has answered long ago."""
        state = {
            "hasCompletedOnboarding": True,
            "bypassPermissionsModeAccepted": True,
            "customApiKeyResponses": {"approved": [KEY], "rejected": []},
            "projects": {str(folder): {"hasTrustDialogAccepted": True} for folder in folders},
        }
        self.write(".claude.json", json.dumps(state))

    def configure(self):
        self.write(".claude/settings.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": self.model_url}}))

    def say(self, message, session=None):
        return self.run("-p", *(["--resume", session] if session else []), message)

    def fork(self, session, message):
        return self.run("-p", "--resume", session, "--fork-session", message)

    def compact(self, session):
        self.say("/compact", session)


class Codex(RealClient):
    key, program, api = "codex", "codex", "openai"
    remember = "mcp__memoryapp/remember"
    delegate = ("multi_agent_v1/spawn_agent", {}, "message")
    variables = {"MODEL_KEY": KEY}

    def reading(self, file):
        return "exec_command", {"cmd": f"cat {file.name}"}

    def writing(self, file):
        patch = f"*** Begin Patch\n*** Add File: {file.name}\n+new\n*** End Patch"
        return self.shell(f"apply_patch <<'EOF'\n{patch}\nEOF")

    def shell(self, line):
        return "exec_command", {"cmd": line}

    allowing_touch = ("--sandbox=workspace-write", "-c", "sandbox_workspace_write.exclude_slash_tmp=true")
    bypassing = ("--dangerously-bypass-approvals-and-sandbox",)

    def say_with(self, permissions, message):
        return self.run("exec", "--skip-git-repo-check", *permissions, message)

    ready = "scripted"
    allow_once = ("Down", "Enter")
    deny = ("Down", "Down", "Down", "Enter")
    change = ("Down", "Down", "Down", "Down", "Enter")
    asks_when_bypassed = False
    bypass = "--dangerously-bypass-approvals-and-sandbox"

    def skip_first_run(self, folders):
        with (self.home / ".codex" / "config.toml").open("a") as config:
            config.writelines(f'\n[projects."{folder}"]\ntrust_level = "trusted"\n' for folder in folders)

    def configure(self):
        provider = {"name": "scripted", "base_url": f"{self.model_url}/v1", "env_key": "MODEL_KEY"}
        config = {
            "model": "scripted",
            "model_provider": "scripted",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "otel": {"exporter": "none", "metrics_exporter": "none"},
            "features": {"plugins": False, "apps": False},
            "model_providers": {"scripted": provider},
        }
        self.write(".codex/config.toml", tomlkit.dumps(config))

    def after_connecting(self):
        """Trust the hooks, as a user does under /hooks."""
        with self.app_server() as ask:
            hooks = ask("hooks/list", {"cwds": [str(self.folder)]})["data"][0]["hooks"]
        with (self.home / ".codex" / "config.toml").open("a") as config:
            for hook in hooks:
                config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def say(self, message, session=None):
        return self.run("exec", "--skip-git-repo-check", *(["resume", session] if session else []), message)

    def fork(self, session, message):
        return self.run("exec", "--skip-git-repo-check", "fork", session, message)

    def compact(self, session):
        with self.app_server() as ask:
            ask("thread/resume", {"threadId": session})
            ask("thread/compact/start", {"threadId": session}, until="turn/completed")

    @contextmanager
    def app_server(self):
        ids = count()

        def ask(method, params, until=None):
            request = {"id": next(ids), "method": method, "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            for message in map(json.loads, process.stdout):
                assert "error" not in message, message
                if message.get("method") == until if until else message.get("id") == request["id"]:
                    return message.get("result")
            raise AssertionError(f"Codex ended without answering {method}")

        with self.running("app-server") as process:
            ask("initialize", {"clientInfo": {"name": "tests", "version": "1"}})
            yield ask


class OpenCode(RealClient):
    key, program, api = "opencode", "opencode", "openai"
    remember = "memoryapp_remember"
    delegate = ("task", {"description": "Help", "subagent_type": "general"}, "prompt")
    switched_off = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE", "CLAUDE_CODE"]
    variables = {f"OPENCODE_DISABLE_{name}": "1" for name in switched_off} | {"npm_config_offline": "true"}

    def reading(self, file):
        return "read", {"filePath": str(file)}

    def writing(self, file):
        return "write", {"filePath": str(file), "content": "new"}

    def shell(self, line):
        return "bash", {"command": line, "description": "A step"}

    allowing_touch = {"bash": {"*": "ask", "touch *": "allow"}}
    bypassing = {"*": "allow"}

    def say_with(self, permissions, message):
        self.env["OPENCODE_PERMISSION"] = json.dumps(permissions)
        try:
            return self.say(message)
        finally:
            del self.env["OPENCODE_PERMISSION"]

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model_url}/v1", "apiKey": KEY},
            "models": {"m": {"limit": {"context": 200_000, "output": 4_000}}},
        }
        config = {
            "model": "scripted/m",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": provider},
        }
        self.write(".config/opencode/opencode.json", json.dumps(config))
        # It installs its plugin package at start, and hangs where it can't.
        for name in ("node_modules", "package.json", "package-lock.json"):
            (self.home / ".config" / "opencode" / name).symlink_to(self.packages / name)

    def say(self, message, session=None):
        return self.run("run", *(["--session", session] if session else []), *message.split())

    def call_skill(self, call):
        return self.run("run", "--command", call.removeprefix("/"))

    def fork(self, session, message):
        return self.run("run", "--session", session, "--fork", *message.split())

    def compact(self, session):
        port = free_port()
        with self.running("serve", "--port", str(port)) as process:
            wait_until(lambda: "listening" in process.stdout.readline())
            url, model = f"http://127.0.0.1:{port}", {"providerID": "scripted", "modelID": "m"}
            with httpx2.Client(base_url=url, timeout=120, trust_env=False) as server:
                server.post(f"/session/{session}/summarize", json=model).raise_for_status()
                server.post("/instance/dispose").raise_for_status()


CLIENTS = {client.key: client for client in (ClaudeCode, Codex, OpenCode)}
