# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: The agent says that it has pushed, and the pipeline never reports.
workflow: release

steps:
  - input: {tag: v1.4.0, execution_note: shop 1.4.0}
  - command: {exitCode: 0}
  - approve: true
  - input: {remote: origin}
  - input: {}
    expect: {rejected: true}
  - timeout: true

expect:
  outcome: failure
