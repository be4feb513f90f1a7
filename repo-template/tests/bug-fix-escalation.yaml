# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: "The attempts run out twice: the user continues, then stops."
workflow: bug-fix

variables:
  max_attempts: 1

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
  - input: {failures: 1}
    expect: {node: escalate}
  - input: {decision: continue, user_reply: Look at discounts}
    expect: {node: diagnose}
  - input: {cause: total() divides by the item count}
    expect: {node: fix}
  - input: {files: [cart.py]}
    expect: {node: verify}
  - input: {failures: 1}
    expect: {node: escalate}
  - input: {decision: stop, user_reply: I'll take over}
    expect: {node: report}
  - input: {summary: Still failing.}

expect:
  outcome: failure
  variables: {outcome: unresolved}
