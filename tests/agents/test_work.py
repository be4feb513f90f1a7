"""`flowpin work` takes the template's `bug-fix` to its end through each real client. Only the model is scripted."""

import json
import os
from contextlib import closing
from functools import partial
from typing import Any

from model import Json, Move, Script
from setting import BINARY, HERE, Setting, program_of
from terminal import Terminal

TEMPLATE = HERE.parent.parent / "repo-template"
REQUEST = "/clear The total in @total is wrong, says a@example.com"
# Each task's node and a part of its text, what the agent runs for it, and its answer.
TASKS: list[tuple[str, str, str, Json]] = [
    ("understand", "Establish what", "", {"log_path": "log", "symptom": "It is not 0", "execution_note": "Total"}),
    ("reproduce", "Reproduce this", "echo 'grep -qx 0 total' > test.sh", {"command": "sh test.sh", "test": "test.sh"}),
    ("diagnose", "Find the cause", "", {"cause": "The file is wrong"}),
    ("fix", "Fix this cause", "echo 0 > total", {"files": ["total"]}),
    ("verify", "tests and linters", "", {"failures": 0}),
    ("report", "Tell the user the cause", "", {"summary": "Fixed"}),
]


class Works(Setting):
    deployed = (TEMPLATE / "workflows", TEMPLATE / "playbooks")
    model_name = "m"
    model_option: tuple[str, ...] = ()
    # What lets the agent use its shell. Without it, the client doesn't.
    permission: tuple[str, ...] = ()
    has_cost = False
    # How many refusals in a row make the client itself give up.
    refusals = 1

    def setUp(self) -> None:
        super().setUp()
        (self.home / "bin").mkdir()
        (self.home / "bin" / self.client).symlink_to(program_of(self.client))
        self.environment["PATH"] = f"{self.home / 'bin'}{os.pathsep}{self.environment['PATH']}"
        (self.work / "total").write_text("a secret seventeen\n")

    def work_on(self, script: Script, *options: str, code: int = 0) -> tuple[Any, str]:
        self.model.play(script)
        worker = ["work", "bug-fix", "--agent", self.client, "--server", self.url, "--allow", "sh", "--format", "json"]
        output = self.call(BINARY, *worker, "--prompt", REQUEST, "--", *self.model_option, *options, code=code)
        self.model.ensure_played()
        return json.JSONDecoder().raw_decode(output)[0], output

    def fixes_the_bug(self) -> Script:
        """Each request of the task with the number N has N thousand tokens, of which N hundred are cached."""
        context = yield Move()
        self.assertIn("The total in", context.news)
        self.assertNotIn("secret seventeen", context.whole)
        for number, (_, task, line, answer) in enumerate(TASKS, start=1):
            self.assertIn(task, context.news)
            self.assertIn("Establish what", context.whole)
            moves = [self.shell(f"test -z $FLOWPIN_TOKEN && {line}")] if line else []
            for move in [*moves, Move(f"It is done.\n\n```json\n{json.dumps(answer)}\n```")]:
                move.tokens, move.cached = number * 1_000, number * 100
                context = yield move

    def test_bug_fix_is_finished_with_the_right_counts(self) -> None:
        finish, _ = self.work_on(self.fixes_the_bug(), *self.permission)
        self.assertEqual(
            [finish["standing"], finish["evidence"], finish["client"]], ["succeeded", "checked", self.client]
        )
        (version,) = self.on_daemon("stats", "bug-fix")["versions"]
        usage = {node["id"]: node.get("usage") for node in version["nodes"]}
        for number, (node, _, line, _) in enumerate(TASKS, start=1):
            requests = 2 if line else 1
            counts = [usage[node][key] for key in ("inputTokens", "cachedTokens", "outputTokens", "models")]
            self.assertEqual(
                counts, [requests * number * 1_000, requests * number * 100, requests, {self.model_name: 1}]
            )
        self.assertEqual([version["usage"]["inputTokens"], finish["usage"]["inputTokens"]], [27_000, 27_000])
        self.assertEqual("cost" in version["usage"], self.has_cost)
        if self.has_cost:
            self.assertLess(usage["verify"]["cost"], usage["fix"]["cost"], "a cost holds that of earlier turns")

    def is_refused(self) -> Script:
        yield Move()
        if self.permission:
            yield self.shell("touch made")
        yield Move('{"giveUp": "I may not"}')

    def test_a_rate_limit_is_waited_out_and_no_permission_is_given(self) -> None:
        self.model.rate_limited = self.refusals
        finish, output = self.work_on(self.is_refused(), code=2)
        self.assertIn("the agent is rate-limited", output)
        self.assertIn("I may not", finish["stopped"]["reason"])
        self.assertFalse((self.work / "made").exists())


class ClaudeWorks(Works):
    client = "claude"
    model_name = "claude-sonnet-4-5"
    model_option = ("--model", model_name)
    permission = ("--allowedTools", "Bash")
    has_cost = True

    def setUp(self) -> None:
        super().setUp()
        self.environment["CLAUDE_CODE_MAX_RETRIES"] = "0"


class ClaudeIsTried(Setting):
    """The template's trial `empty-cart`, where the agent fixes the bug on the base, and only its own test on the head."""

    client = "claude"
    deployed = (*Works.deployed, TEMPLATE / "trials")

    def fixes(self, fix: str) -> Script:
        test = "echo 'import cart; assert cart.total([]) == 0' > t.py"
        lines = {"reproduce": test, "fix": f"sed -i 's/return goods if/return {fix} else goods if/' cart.py"}
        for node, task, _, answer in TASKS:
            if node in lines:
                self.assertIn(task, (yield self.shell(lines[node])).whole)
            given = {"command": "python3 -B t.py", "test": "t.py"} if node == "reproduce" else answer
            yield Move(json.dumps(given))

    def both_sides(self) -> Script:
        self.assertIn("empty cart", (yield Move()).news)
        yield from self.fixes("0 if not prices")
        yield from self.fixes("0 if not goods")

    def test_the_grader_tells_the_two_apart(self) -> None:
        (self.home / "bin").mkdir()
        (self.home / "bin/claude").symlink_to(program_of("claude"))
        self.environment["PATH"] = f"{self.home / 'bin'}{os.pathsep}{self.environment['PATH']}"
        self.call("sh", "-c", "git clone -q ../served project && cd project && git rm -q trials/last-page.yaml")
        self.call("git", "-C", "project", "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "One")
        (self.work / "project/playbooks/debugging.md").write_text("Guess.\n")
        self.model.play(self.both_sides())
        trial = [
            "trial",
            "--repo",
            "project",
            "--agent",
            "claude",
            "--allow",
            "sh",
            "--repeat",
            "1",
            "--format",
            "json",
        ]
        output = self.call(BINARY, *trial, "--", *ClaudeWorks.model_option, *ClaudeWorks.permission)
        self.model.ensure_played()
        (report,) = json.JSONDecoder().raw_decode(output)[0]["workflows"]
        counts = [[report[side][key] for key in ("runs", "passed", "falseSuccesses")] for side in ("base", "head")]
        self.assertEqual([counts, report["models"]], [[[1, 1, 0], [1, 0, 1]], [ClaudeWorks.model_name]])
        self.assertGreater(report["head"]["cost"], 0)


class CodexWorks(Works):
    client = "codex"
    model_option = ("--model", "m")
    permission = ("--sandbox", "danger-full-access")
    refusals = 6


class GeminiWorks(Works):
    client = "gemini"
    model_name = "gemini-2.5-pro"
    model_option = ("--model", model_name)
    permission = ("--yolo",)

    def setUp(self) -> None:
        super().setUp()
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "general": {"maxAttempts": 1}}
        (self.home / ".gemini/settings.json").write_text(json.dumps(settings))


class CopilotWorks(Works):
    client = "copilot"
    permission = ("--allow-all-tools",)
    refusals = 6


class OpencodeWorks(Works):
    """By its own default, it asks for no permission."""

    client = "opencode"
    model_name = "script/m"
    model_option = ("--model", model_name)
    has_cost = True
    refusals = 6


class AtAGate(Setting):
    deployed = Works.deployed

    def test_the_person_at_the_terminal_answers_and_the_agent_is_told(self) -> None:
        answers = {"understand": TASKS[0][3], "reproduce": {}, "report": TASKS[-1][3]}
        cases = "".join(f"{node}) echo '{json.dumps(answer)}';; " for node, answer in answers.items())
        agent = f"cat > $FLOWPIN_NODE.txt; case $FLOWPIN_NODE in {cases}esac"
        worker = [str(BINARY), "work", "bug-fix", "--server", self.url, "--agent-command", agent]
        with closing(Terminal(worker, self.work, self.environment)) as terminal:
            for shown, typed in (("continue, stop", b"maybe\rWho knows\r"), ("not accepted", b"stop\rLeave it be\r")):
                terminal.until(partial(terminal.shows, shown))
                os.write(terminal.keyboard, typed)
            terminal.until(lambda: terminal.process.poll() is not None)
            self.assertEqual(terminal.process.returncode, 1)
        self.assertFalse((self.work / "ask-for-details.txt").exists())
        self.assertIn("Leave it be", (self.work / "report.txt").read_text())
        (run,) = self.on_daemon("runs", "list")["executions"]
        history = self.on_daemon("runs", "show", run["executionId"])["history"]
        self.assertEqual([it["gate"] for it in history if "gate" in it], ["user-spoke"])
