"""Tries the wheel and the archive in a folder as their users would: `python packaging/test_packages.py FOLDER`."""

import functools
import hashlib
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
import urllib.request
from pathlib import Path

import yaml

TEMPLATE_JOB = Path(__file__).parent.parent / "repo-template/.github/workflows/flowpin.yml"
PACKAGES = Path(sys.argv.pop(1)).resolve()
[WHEEL] = PACKAGES.glob("*.whl")
[ARCHIVE] = PACKAGES.glob("*.tar.gz")


def call(url: str, tool: str, arguments: dict[str, object]) -> str:
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    request = urllib.request.Request(f"{url}/mcp", json.dumps(message).encode(), {"Content-Type": "application/json"})
    with urllib.request.urlopen(request) as response:
        return str(json.load(response)["result"]["content"][0]["text"])


def field(label: str, text: str) -> str:
    found = re.search(rf"{label}:? +(\S+)", text)
    assert found, f"no {label} in: {text}"
    return found[1]


class Packages(unittest.TestCase):
    def setUp(self) -> None:
        """An empty home, and a PATH with git and Python but without Rust or flowpin."""
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        tools = self.home / "tools"
        tools.mkdir()
        (tools / "git").symlink_to(shutil.which("git") or "git")
        folders = [self.home / "env/bin", tools, Path(sys.executable).parent, os.defpath]
        self.environment = {"HOME": str(self.home), "PATH": os.pathsep.join(map(str, folders))}

    def run_command(self, *words: str | Path, **variables: str) -> str:
        done = subprocess.run(
            words, cwd=self.home, env=self.environment | variables, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def serve_the_template(self) -> str:
        words = ["flowpin", "serve", "--init", "--repo", "workflows", "--listen", "127.0.0.1:0"]
        daemon = subprocess.Popen(words, cwd=self.home, env=self.environment, stdout=subprocess.PIPE, text=True)
        self.enterContext(daemon)
        self.addCleanup(daemon.terminate)
        assert daemon.stdout
        return field("Console", next(line for line in daemon.stdout if "Console" in line)).rstrip("/")

    def test_the_wheel_serves_the_template_and_finishes_a_run(self) -> None:
        self.run_command(sys.executable, "-m", "venv", "env")
        self.run_command("pip", "install", "--no-index", WHEEL)
        url = self.serve_the_template()

        task = call(url, "start", {"workflowId": "review"})
        run = field("Process ID", task)
        for answer in [
            {"target": "main...HEAD", "intent": "Retry failed uploads"},
            {"report_path": "review.md", "findings": 0},
            {"summary": "Nothing found."},
        ]:
            task = call(url, "step", {"processId": run, "attemptId": field("Step attempt ID", task), "input": answer})
        runs = json.loads(self.run_command("flowpin", "runs", "list", "--server", url, "--format", "json"))
        self.assertEqual([it["standing"] for it in runs["executions"]], ["succeeded"])

    def test_the_archive_installs_the_binary_and_its_completions(self) -> None:
        (self.home / "env").mkdir()
        self.run_command("tar", "-xzf", ARCHIVE, "--strip-components=1", "-C", "env")
        self.assertIn(self.run_command("flowpin", "--version").split()[1], ARCHIVE.name)
        completion = self.run_command("bash", "-c", ". env/share/bash-completion/completions/flowpin; complete -p")
        self.assertIn("flowpin", completion)
        for script in ["zsh/site-functions/_flowpin", "fish/vendor_completions.d/flowpin.fish"]:
            self.assertIn("rollback", (self.home / "env/share" / script).read_text())

    @unittest.skipUnless(sys.platform == "linux", "the job runs on Linux")
    def test_the_job_of_the_template_installs_either_and_no_other_file(self) -> None:
        steps = yaml.safe_load(TEMPLATE_JOB.read_text())["jobs"]["review"]["steps"]
        [script] = [step["run"] for step in steps if step.get("id") == "install"]
        files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(PACKAGES))
        server = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), files))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.shutdown)
        runner = {"RUNNER_TEMP": str(self.home), "GITHUB_PATH": "path", "GITHUB_OUTPUT": "output"}

        def install(package: Path, digest: str) -> None:
            url = f"http://127.0.0.1:{server.server_port}/{package.name}?download"
            words = ["bash", "-eo", "pipefail", "-c", script]
            self.run_command(*words, FLOWPIN_URL=url, FLOWPIN_SHA256=digest, **runner)

        for package, digest in [(WHEEL, ""), (ARCHIVE, hashlib.sha256(ARCHIVE.read_bytes()).hexdigest())]:
            install(package, digest)
            folder = (self.home / "path").read_text().splitlines()[-1]
            self.assertIn("flowpin", self.run_command(f"{folder}/flowpin", "--version"))
        with self.assertRaisesRegex(AssertionError, "did NOT match"):
            install(ARCHIVE, "0" * 64)


if __name__ == "__main__":
    unittest.main()
