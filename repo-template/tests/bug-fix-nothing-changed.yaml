# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: A command that doesn't name the test, and a pass with no change, prove nothing.
workflow: bug-fix

steps:
  - input: {log_path: /tmp/bug.md, symptom: An empty cart crashes the checkout, execution_note: Empty cart}
  - input: {command: pytest, test: README.md}
    expect: {node: reproduce}
  - input: {command: pytest tests/test_cart.py, test: tests/test_cart.py}
  - command: {exitCode: 1, tree: same}
  - input: {cause: total() divides by the item count}
  - input: {files: [cart.py]}
  - input: {failures: 0}
  - command: {exitCode: 0, tree: same}
    expect: {node: diagnose}
