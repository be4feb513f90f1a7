# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: The bug never shows, and the user stops after one more try.
workflow: bug-fix

start:
  node: understand

steps:
  - input: {log_path: /tmp/bug.md, symptom: An empty cart crashes the checkout, execution_note: Empty cart}
    expect: {node: reproduce}
  - input: {command: pytest tests/test_cart.py, test: tests/test_cart.py}
    expect: {node: red}
  - command: {exitCode: 0}
    expect: {node: reproduce}
  - input: {}
    expect: {node: ask-for-details}
  - input: {decision: continue, user_reply: Try it as a guest}
    expect: {node: reproduce}
  - input: {}
    expect: {node: ask-for-details}
  - input: {decision: stop, user_reply: Leave it}
    expect: {node: report}
  - input: {summary: Not reproduced.}

expect:
  outcome: failure
  variables: {outcome: unresolved}
