"""Runs the tests of every client, or those that are named. `./run` starts this."""

import unittest

from test_agents import Claude, Codex, Copilot, Gemini
from test_work import AtAGate, ClaudeIsTried, ClaudeWorks, CodexWorks, CopilotWorks, GeminiWorks, OpencodeWorks

CASES = [Claude, Codex, Gemini, Copilot, ClaudeWorks, CodexWorks, GeminiWorks, CopilotWorks, OpencodeWorks, AtAGate]
CASES += [ClaudeIsTried]

if __name__ == "__main__":
    unittest.main(defaultTest=[case.__name__ for case in CASES], verbosity=2)
