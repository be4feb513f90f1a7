# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: The first fix only weakens the test, and the second holds.
workflow: bug-fix

start:
  node: understand

steps:
  - input: {log_path: /tmp/bug.md, symptom: An empty cart crashes the checkout, execution_note: Empty cart}
    expect: {node: reproduce}
  - input: {command: pytest tests/test_cart.py, test: tests/test_cart.py}
    expect: {node: red}
  - command: {exitCode: 1}
    expect: {node: diagnose}
  - input: {cause: total() divides by the item count}
    expect: {node: fix}
  - input: {files: [cart.py]}
    expect: {node: verify}
  - input: {failures: 0}
    expect: {node: green}
  - command: {exitCode: 0, changed: [tests/test_cart.py]}
    expect: {node: diagnose}
  - input: {cause: total() divides by the item count}
    expect: {node: fix}
  - input: {files: [cart.py]}
    expect: {node: verify}
  - input: {failures: 0}
    expect: {node: green}
  - command: {exitCode: 0}
    expect: {node: report}
  - input: {summary: Fixed.}

expect:
  outcome: success
  evidence: checked
  variables: {outcome: fixed, attempts: 2}
