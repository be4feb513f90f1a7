"""Runs the tests of every client, or those that are named. `./run` starts this."""

import unittest

from test_agents import Claude, Codex, Copilot, Gemini
from test_sign_in import ClaudeSignsIn, CodexSignsIn, OfficialClients
from test_work import AtAGate, ClaudeIsTried, ClaudeWorks, CodexWorks, CopilotWorks, GeminiWorks, OpencodeWorks

CASES = [Claude, Codex, Gemini, Copilot, ClaudeWorks, CodexWorks, GeminiWorks, CopilotWorks, OpencodeWorks, AtAGate]
CASES += [ClaudeIsTried, OfficialClients]
# These inherit the stories with a token, which are not theirs to run.
SIGN_INS = [f"{case.__name__}.test_signing_in" for case in (ClaudeSignsIn, CodexSignsIn)]

if __name__ == "__main__":
    unittest.main(defaultTest=[case.__name__ for case in CASES] + SIGN_INS, verbosity=2)
