"""A daemon, a scripted model, and a scratch home in which one real client is pointed at that model."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from model import Model, Move

BINARY = Path(os.environ["FLOWPIN_BIN"]).resolve()
HERE = Path(__file__).resolve().parent
PACKAGES = HERE / "node_modules"


def program_of(client: str) -> Path:
    """Without their install scripts, two of the packages have only a stub in `.bin`."""
    native = {"claude": "@anthropic-ai/claude-code-linux-*/claude", "opencode": "opencode-linux-*/bin/opencode"}
    return min(PACKAGES.glob(native.get(client, f".bin/{client}")), key=lambda path: len(str(path)))


class Setting(unittest.TestCase):
    client = ""
    deployed: tuple[Path, ...] = (HERE / "workflows",)

    def setUp(self) -> None:
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self.home, self.work, self.served = scratch / "home", scratch / "work", scratch / "served"
        for folder in (self.home, self.work):
            folder.mkdir()
        self.environment = {"HOME": str(self.home), "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
        # Codex runs a login shell, which may set the PATH anew.
        (self.home / ".profile").write_text(f"PATH={self.environment['PATH']}\n")
        for folder in self.deployed:
            shutil.copytree(folder, self.served / folder.name)
        commit = "git -c user.name=Tester -c user.email=tester@example.com commit -qm First"
        self.call("sh", "-c", f"git init -q && cd ../served && git init -qb main && git add . && {commit}")
        self.serve()
        self.model = self.enterContext(Model())
        self.addCleanup(self.model.shutdown)
        self.point_the_client_at_the_model()

    def serve(self) -> None:
        self.environment["FLOWPIN_TOKEN"] = self.on_daemon("token", "create", "agent", "--scope", "run")["token"]
        self.daemon = self.start(BINARY, "serve", "--repo", self.served, "--listen", "127.0.0.1:0")
        assert self.daemon.stdout
        self.url = next(line.split()[-1] for line in self.daemon.stdout if "flowpin connect" in line)

    def start(self, *words: str | Path) -> "subprocess.Popen[str]":
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        process = subprocess.Popen(
            words, cwd=self.work, env=self.environment, stdin=pipe, stdout=pipe, stderr=null, text=True, bufsize=1
        )
        self.enterContext(process)
        self.addCleanup(process.terminate)
        return process

    def call(self, *words: str | Path, code: int = 0) -> str:
        ran = subprocess.run(
            words,
            cwd=self.work,
            env=self.environment,
            input="",
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        self.assertEqual(ran.returncode, code, ran.stdout + ran.stderr)
        return ran.stdout + ran.stderr

    def on_daemon(self, *words: str) -> Any:
        output = self.call(BINARY, *words, "--repo", self.served, "--format", "json")
        return json.JSONDecoder().raw_decode(output)[0]

    def write(self, path: str, text: str) -> None:
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        with (self.home / path).open("a") as file:
            file.write(text)

    def point_the_client_at_the_model(self) -> None:
        url = self.model.url
        match self.client:
            case "claude":
                self.environment |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none"}
                self.environment |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "ENABLE_TOOL_SEARCH": "false"}
            case "codex":
                provider = f'name = "script"\nbase_url = "{url}/v1"\nwire_api = "responses"\n'
                settings = 'model = "m"\nmodel_provider = "script"\nmodel_auto_compact_token_limit = 50000\n'
                self.write(".codex/config.toml", f"{settings}[model_providers.script]\n{provider}")
            case "gemini":
                self.environment |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none"}
                self.environment["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
                self.write(
                    ".gemini/settings.json", '// Mine\n{"security": {"auth": {"selectedType": "gemini-api-key"}}}'
                )
            case "copilot":
                self.environment |= {
                    "COPILOT_OFFLINE": "true",
                    "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
                    "COPILOT_MODEL": "m",
                }
            case "opencode":
                options = {"baseURL": f"{url}/v1", "apiKey": "none"}
                script = {
                    "npm": "@ai-sdk/openai-compatible",
                    "options": options,
                    "models": {"m": {"cost": {"input": 1, "output": 10}}},
                }
                self.write(".config/opencode/opencode.json", json.dumps({"provider": {"script": script}}))
                self.environment |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}

    def shell(self, line: str) -> Move:
        match self.client:
            case "claude":
                return Move(tool="Bash", arguments={"command": line})
            case "codex":
                return Move(tool="exec_command", arguments={"cmd": line})
            case "gemini":
                return Move(tool="run_shell_command", arguments={"command": line})
            case _:
                return Move(tool="bash", arguments={"command": line, "description": "Run it"})
