"""Claude Code, Codex, Gemini CLI and Copilot CLI follow a workflow, as `flowpin connect` has set them up.

Only the model is scripted.
"""

import json
import re
from contextlib import closing
from typing import Any

from model import Context, Json, Move, Script
from setting import BINARY, PACKAGES, Setting, program_of
from terminal import Terminal

FULL_CONTEXT = 990_000
WARNING = "hooks are not watching this run"
CHOICES = [{"label": "Yes", "description": "Ship it now"}, {"label": "No", "description": "Wait"}]
QUESTION: Json = {"question": "Ship it?", "header": "Ship", "options": CHOICES}
REFUSAL = "they have said nothing since"


def last(pattern: str, context: Context) -> str:
    return str(re.findall(pattern, context.whole)[-1])


class Stories(Setting):
    """What holds in every client. A subclass says how its client is run, and what its tools are called."""

    can_compact = True

    def trust(self, *scope: str) -> None:
        """Does what `connect` has said that the client still needs."""

    def command(self, prompt: str, resumes: bool) -> list[str]:
        raise NotImplementedError

    def tool(self, name: str, **arguments: object) -> Move:
        raise NotImplementedError

    def connect(self, *scope: str) -> None:
        self.call(BINARY, "connect", self.client, "--server", self.url, *scope)
        self.trust(*scope)
        self.call(BINARY, "connect", self.client, "--check")

    def turn(self, prompt: str, script: Script, resumes: bool = False) -> str:
        self.model.play(script)
        output = self.call(*self.command(prompt, resumes))
        self.model.ensure_played()
        return output

    def terminal(self, script: Script, *words: str) -> "closing[Terminal]":
        self.model.play(script)
        return closing(Terminal(list(words), self.work, self.environment))

    def step(self, context: Context) -> Move:
        run, attempt = last(r"Process ID: ([\w-]+)", context), last(r"Step attempt ID: ([\w-]+)", context)
        return self.tool("step", processId=run, attemptId=attempt, input={})

    def the_run(self) -> Any:
        (run,) = self.on_daemon("runs", "list")["executions"]
        return self.on_daemon("runs", "show", run["executionId"])

    def stops_early(self) -> Script:
        yield Move()
        yield self.tool("start", workflowId="ship")
        context = yield Move("All done.")
        self.assertIn("is not finished", context.news)
        self.assertIn("Do the first thing", context.news)
        yield Move("I am stuck.")

    def comes_to_the_gate(self) -> Script:
        yield Move()
        yield self.tool("start", workflowId="ship")
        context = yield Move("All done.")
        self.assertIn("Asking the user is a good reason to stop", context.news)
        context = yield self.shell("cd .. && flowpin approve " + last(r"Process ID: ([\w-]+)", context))
        self.assertIn("not for an agent to run", context.news)
        context = yield self.step(context)
        context = yield self.shell(last(r"flowpin exec http.* status", context))
        self.assertIn("Ask whether to ship", context.news)
        context = yield self.step(context)
        self.assertIn(REFUSAL, context.news)
        yield from self.at_the_gate(context)

    def at_the_gate(self, context: Context) -> Script:
        yield Move("Shall I ship it?")

    def finishes(self) -> Script:
        context = yield Move()
        self.assertRegex(context.whole, r"(?s)is open in this conversation.*Ask whether to ship")
        context = yield self.step(context)
        self.assertIn("Do the last thing", context.news)
        if self.can_compact:
            filling = self.shell("sleep 1")
            filling.tokens = FULL_CONTEXT
            context = yield filling
            # Copilot compacts beside the conversation.
            while "Some work was done" not in context.whole:
                context = yield self.shell("sleep 1")
            self.assertRegex(
                context.whole, r"open in this conversation\.\n\nProcess ID.*\n.*\n.*\n\n.*Do the last thing"
            )
        context = yield self.step(context)
        self.assertIn("Workflow completed successfully", context.news)
        yield Move("Shipped.")

    def asks(self, question: Move) -> Script:
        yield Move()
        context = yield self.tool("start", workflowId="ask")
        context = yield self.step(context)
        self.assertIn(REFUSAL, context.news)
        context = yield question
        context = yield self.step(context)
        self.assertIn("Workflow completed successfully", context.news)
        yield Move("Shipped.")

    def dies(self) -> Script:
        yield Move()
        yield self.tool("start", workflowId="ship")
        self.daemon.kill()
        yield Move("All done.")

    def first_turn(self) -> None:
        self.turn("Run the workflow ship", self.comes_to_the_gate())

    def test_a_whole_run(self) -> None:
        self.connect()
        self.first_turn()
        self.turn("Yes, my secret reply", self.finishes(), resumes=True)
        run = self.the_run()
        self.assertEqual([run["standing"], run["evidence"], run["client"]], ["succeeded", "checked", self.client])
        self.assertEqual([it["gate"] for it in run["history"] if "gate" in it], ["user-spoke"])
        self.assertNotIn("secret reply", json.dumps(run))

    def test_a_projects_files_hold_a_stuck_agent_once(self) -> None:
        self.connect("--project")
        self.turn("Run the workflow ship", self.stops_early())

    def test_a_daemon_that_has_died_holds_nobody_up(self) -> None:
        self.connect()
        self.assertIn(WARNING, self.turn("Run the workflow ship", self.dies()))


class Claude(Stories):
    client = "claude"

    def headless(self) -> list[str]:
        program = program_of("claude")
        output = ["--output-format", "stream-json", "--verbose"]
        return [str(program), "--allowedTools", "Bash,Agent,mcp__flowpin", "--print", *output]

    def command(self, prompt: str, resumes: bool) -> list[str]:
        return [*self.headless(), *["--continue"] * resumes, prompt]

    def tool(self, name: str, **arguments: object) -> Move:
        return Move(tool=f"mcp__flowpin__{name}", arguments=arguments)

    def at_the_gate(self, context: Context) -> Script:
        """A subagent's report comes as a prompt, and is not the user's."""
        job = {"description": "Help", "prompt": "Be a subagent", "run_in_background": True}
        context = yield Move(tool="Agent", arguments=job)
        while "<task-notification>" not in context.news:
            context = yield Move("I wait for my subagent.")
        context = yield self.step(context)
        self.assertIn(REFUSAL, context.news)
        yield Move("Shall I ship it?")

    def test_an_answer_through_the_question_tool_opens_a_gate(self) -> None:
        self.connect()
        self.model.play(self.asks(Move(tool="AskUserQuestion", arguments={"questions": [QUESTION]})))
        claude = self.start(*self.headless(), "--input-format", "stream-json", "--permission-prompt-tool", "stdio")
        assert claude.stdin and claude.stdout
        print(json.dumps({"type": "user", "message": {"role": "user", "content": "Run ship"}}), file=claude.stdin)
        for message in map(json.loads, claude.stdout):
            if message["type"] == "result":
                break
            if message["type"] == "control_request":
                answered = message["request"]["input"] | {"answers": {"Ship it?": "Yes"}}
                allowed = {"behavior": "allow", "updatedInput": answered}
                response = {"subtype": "success", "request_id": message["request_id"], "response": allowed}
                print(json.dumps({"type": "control_response", "response": response}), file=claude.stdin)
        self.model.ensure_played()


class Codex(Stories):
    client = "codex"

    def trust(self, *scope: str) -> None:
        """Stores what `/hooks` would."""
        self.assertIn("until you trust them", self.call(BINARY, "connect", "codex", "--check", code=1))
        self.write(".codex/config.toml", f'[projects."{self.work}"]\ntrust_level = "trusted"\n')
        server = self.start(PACKAGES / ".bin/codex", "app-server")
        assert server.stdin and server.stdout
        hello: Json = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}
        for message in (hello, {"method": "initialized"}, {"id": 2, "method": "hooks/list", "params": {}}):
            print(json.dumps(message), file=server.stdin)
        listed = next(it for it in map(json.loads, server.stdout) if it.get("id") == 2)
        server.stdin.close()
        for hook in listed["result"]["data"][0]["hooks"]:
            self.write(".codex/config.toml", f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def command(self, prompt: str, resumes: bool) -> list[str]:
        program = [str(PACKAGES / ".bin/codex"), "exec", "--dangerously-bypass-approvals-and-sandbox"]
        return [*program, *["resume", "--last"] * resumes, prompt]

    def tool(self, name: str, **arguments: object) -> Move:
        return Move(tool=name, namespace="mcp__flowpin", arguments=arguments)

    def interactive(self, script: Script) -> "closing[Terminal]":
        program = [str(PACKAGES / ".bin/codex"), "--no-daemon", "--dangerously-bypass-approvals-and-sandbox"]
        return self.terminal(script, *program, "--enable", "default_mode_request_user_input", "Go")

    def test_a_daemon_that_has_died_holds_nobody_up(self) -> None:
        # `codex exec` shows no message of a hook.
        self.connect()
        with self.interactive(self.dies()) as terminal:
            terminal.until(lambda: terminal.shows(WARNING))
        self.model.ensure_played()

    def test_an_answer_through_the_question_tool_opens_a_gate(self) -> None:
        self.connect()
        arguments = {"questions": [QUESTION | {"id": "ship"}]}
        question = Move(tool="request_user_input", namespace="message_user", arguments=arguments)
        with self.interactive(self.asks(question)) as terminal:
            terminal.confirm("Ship it now", self.model.has_ended())
        self.model.ensure_played()


class Gemini(Stories):
    client = "gemini"
    can_compact = False

    def command(self, prompt: str, resumes: bool) -> list[str]:
        program = [str(PACKAGES / ".bin/gemini"), "--model", "gemini-2.5-pro", "--yolo"]
        return [*program, *["--resume", "latest"] * resumes, "--prompt", prompt]

    def tool(self, name: str, **arguments: object) -> Move:
        return Move(tool=f"mcp_flowpin_{name}", arguments=arguments)

    def at_the_gate(self, context: Context) -> Script:
        self.assertIn("I explicitly request that you carry out the tasks", context.whole)
        yield Move("Shall I ship it?")

    def interactive(self, script: Script) -> "closing[Terminal]":
        return self.terminal(script, *self.command("", resumes=False)[:-2], "--prompt-interactive", "Go")

    def first_turn(self) -> None:
        """Gemini runs a command with a URL from a tool's reply only once a person has agreed."""
        with self.interactive(self.comes_to_the_gate()) as terminal:
            terminal.confirm("Allow once", self.model.has_ended(turns=2))
            # It saves the conversation as it ends.
            terminal.quit()
        self.model.ensure_played()

    def test_an_answer_through_the_question_tool_opens_a_gate(self) -> None:
        self.connect()
        question = Move(tool="ask_user", arguments={"questions": [QUESTION | {"type": "choice"}]})
        with self.interactive(self.asks(question)) as terminal:
            terminal.confirm("Enter to select", self.model.has_ended())
        self.model.ensure_played()


class Copilot(Stories):
    client = "copilot"

    def setUp(self) -> None:
        super().setUp()
        self.environment["COPILOT_ALLOW_ALL"] = "true"
        # Copilot runs these hooks too.
        self.call(BINARY, "connect", "claude", "--project", "--server", self.url)
        (self.work / ".mcp.json").unlink()

    def command(self, prompt: str, resumes: bool) -> list[str]:
        return [str(PACKAGES / ".bin/copilot"), "--allow-all", *["--continue"] * resumes, "--prompt", prompt]

    def tool(self, name: str, **arguments: object) -> Move:
        return Move(tool=f"flowpin-{name}", arguments=arguments)

    def at_the_gate(self, context: Context) -> Script:
        """The end of a background command comes as a prompt, and is not the user's."""
        context = yield Move(tool="bash", arguments={"command": "sleep 1", "description": "Wait", "mode": "async"})
        while "<system_notification>" not in context.whole.split(REFUSAL)[-1]:
            context = yield Move("I wait for my command.")
        context = yield self.step(context)
        self.assertIn(REFUSAL, context.news)
        yield Move("Shall I ship it?")

    def is_pushed_on(self) -> Script:
        yield Move()
        yield self.tool("start", workflowId="ask")
        context = yield Move("Shall I ship it?")
        self.assertIn("keep working", context.news)
        context = yield self.step(context)
        self.assertIn(REFUSAL, context.news)
        yield Move(tool="task_complete", arguments={"summary": "I need an answer."})

    def test_the_autopilot_is_not_the_user(self) -> None:
        self.connect()
        self.model.play(self.is_pushed_on())
        self.call(*self.command("Run the workflow ask", resumes=False), "--autopilot")
        self.model.ensure_played()

    def test_an_answer_through_the_question_tool_opens_a_gate(self) -> None:
        self.connect()
        form = {"properties": {"ship": {"type": "string", "enum": ["Ship it now", "Wait"]}}, "required": ["ship"]}
        question = Move(tool="ask_user", arguments={"message": "Ship it?", "requestedSchema": form})
        with self.terminal(self.asks(question), str(PACKAGES / ".bin/copilot"), "--allow-all", "-i", "Go") as terminal:
            terminal.confirm("Ship it now", self.model.has_ended())
        self.model.ensure_played()
