# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: A test that can't be run shows neither the bug nor its fix.
workflow: bug-fix

variables:
  max_attempts: 1

steps:
  - input: {log_path: /tmp/bug.md, symptom: An empty cart crashes the checkout, execution_note: Empty cart}
  - input: {command: pytest tests/test_cart.py, test: tests/test_cart.py}
  - command: {problem: pytest is not installed}
    expect: {node: ask-for-details}
  - input: {decision: continue, user_reply: I have installed it}
  - input: {command: pytest tests/test_cart.py, test: tests/test_cart.py}
  - command: {exitCode: 1}
  - input: {cause: total() divides by the item count}
  - input: {files: [cart.py]}
  - input: {failures: 0}
  - command: {problem: its time ran out}
    expect: {node: escalate}
