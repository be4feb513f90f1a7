"""Real clients sign in with OAuth through a real provider, finish a run, and refresh their tokens."""

import asyncio
import json
import os
import re
import socket
import sqlite3
import time
from contextlib import closing
from urllib.request import urlopen

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from model import Move, Script
from person import Person
from setting import BINARY, HERE, Setting, program_of
from terminal import Terminal
from test_agents import Claude, Codex, Stories

# An access token lasts four times as long as the provider's word.
RECHECK_SECONDS = 2
TOKEN_SECONDS = 4 * RECHECK_SECONDS


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class Company(Setting):
    def serve(self) -> None:
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        provider = self.start("node", HERE / "../browser/provider.mjs", f"{self.url}/login/callback")
        assert provider.stdout
        issuer = next(line.split()[1] for line in provider.stdout if line.startswith("issuer "))
        flags = f"--listen {address} --oidc-issuer {issuer} --oidc-client-id flowpin --grant group:platform=admin"
        flags += f" --oidc-recheck {RECHECK_SECONDS}s --oauth-client-host none"
        secret = "FLOWPIN_OIDC_SECRET=a secret/with+signs"
        self.daemon = self.start("env", secret, BINARY, "serve", "--repo", self.served, *flags.split())
        assert self.daemon.stdout
        next(line for line in self.daemon.stdout if "flowpin login" in line)
        self.person = Person(self.url, issuer)

    def assert_finished_through(self, client: str) -> list[str]:
        """Gives the kinds of the run's events."""
        (run,) = self.on_daemon("runs", "list")["executions"]
        history = self.on_daemon("runs", "show", run["executionId"])["history"]
        self.assertEqual([run["standing"], run["owner"]], ["succeeded", "ada@example.com"])
        self.assertRegex(history[0]["through"], client)
        refreshed = (
            "SELECT COUNT(*) FROM session_keys JOIN sessions ON id = session WHERE replaced_at > 0 AND body LIKE ?"
        )
        with closing(sqlite3.connect(self.served / ".git/flowpin/flowpin.db")) as store:
            self.assertGreater(store.execute(refreshed, ['%"agent"%']).fetchone()[0], 0)
        return [event["kind"] for event in history]


def sign_in_and_finish(test: Company, agent: Stories, title: str) -> None:
    test.assertIn("which the hooks use", test.call(BINARY, "connect", agent.client, "--server", test.url))
    login = test.start("sh", "-c", f"flowpin login --server {test.url} 2>&1")
    assert login.stdout
    page, code = (login.stdout.readline().split()[-1] for _ in range(2))
    test.person.allow(page, code)
    test.assertEqual(login.wait(), 0)
    agent.trust()
    test.call(BINARY, "connect", agent.client, "--check")

    words = [str(program_of(agent.client)), "mcp", "login", "flowpin", "--no-browser"]
    with closing(Terminal(words, test.work, test.environment)) as terminal:
        link = re.compile(r"http://[\d.:]+/oauth/authorize[^\s\x07\x1b]+(?=[\s\x07\x1b])")
        terminal.until(lambda: bool(link.search(terminal.output.decode(errors="ignore"))))
        back = test.person.allow(link.findall(terminal.output.decode(errors="ignore"))[0])
        os.write(terminal.keyboard, back.encode())
        terminal.until(lambda: terminal.process.poll() is not None, key=b"\r")
        test.assertEqual(terminal.process.returncode, 0, terminal.words())

    def script() -> Script:
        yield Move()
        context = yield agent.tool("start", workflowId="hello")
        time.sleep(TOKEN_SECONDS)
        context = yield agent.step(context)
        test.assertIn("Workflow completed successfully", context.news)
        yield Move("Done.")

    agent.turn("Run the workflow hello", script())
    test.assertIn("hooked", test.assert_finished_through(title))


class ClaudeSignsIn(Company, Claude):
    def test_signing_in(self) -> None:
        sign_in_and_finish(self, self, "Claude Code")


class CodexSignsIn(Company, Codex):
    def test_signing_in(self) -> None:
        sign_in_and_finish(self, self, "Codex")


class OfficialClients(Company):
    def test_the_npm_client(self) -> None:
        client = self.start("node", HERE / "../clients/npm-sign-in.mjs", f"{self.url}/mcp", str(TOKEN_SECONDS))
        assert client.stdin and client.stdout
        print(self.person.allow(client.stdout.readline().strip()), file=client.stdin)
        self.assertEqual(client.wait(), 0)
        self.assert_finished_through("npm client")

    def test_the_python_client(self) -> None:
        def visit(url: str) -> None:
            # The client's own page sends the browser on.
            self.person.sites += (url,)
            urlopen(self.person.allow(url)).close()

        async def drive() -> None:
            visits = []

            async def open_url(url: str) -> None:
                visits.append(asyncio.create_task(asyncio.to_thread(visit, url)))

            http = httpx2.AsyncClient(auth=BrowserAuth("Python client", open_url=open_url))
            async with http, Client(streamable_http_client(f"{self.url}/mcp", http_client=http)) as client:
                step = str((await client.call_tool("start", {"workflowId": "hello"})).content)
                await asyncio.sleep(TOKEN_SECONDS)
                ids = dict(zip(["processId", "attemptId"], re.findall(r" ID: ([\w-]+)", step), strict=True))
                await client.call_tool("step", ids)
            self.assertEqual(len(await asyncio.gather(*visits)), 1)

        asyncio.run(asyncio.wait_for(drive(), 60))
        self.assert_finished_through("Python client")

    def test_the_conformance_suite(self) -> None:
        port = free_port()
        registration = json.dumps({"redirect_uris": [f"http://127.0.0.1:{port}/callback"]}).encode()
        with urlopen(f"{self.url}/oauth/register", registration) as registered:
            flags = f"--url {self.url} --resource {self.url}/mcp --port {port} --client-id {json.load(registered)['client_id']}"
        program = HERE / "../conformance/node_modules/.bin/conformance"
        suite = self.start(os.environ.get("NODE_22", "node"), program, "authorization", *flags.split())
        assert suite.stdout
        urlopen(self.person.allow(next(line.strip() for line in suite.stdout if "/oauth/authorize?" in line))).close()
        summary = suite.stdout.read()
        self.assertEqual(suite.wait(), 0, summary)
        self.assertRegex(summary, r"authorization-code-grant: 1 passed, 0 failed")
