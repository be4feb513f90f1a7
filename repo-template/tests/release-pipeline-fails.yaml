# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: The pipeline reports a failure.
workflow: release

steps:
  - input: {tag: v1.4.0, execution_note: shop 1.4.0}
  - command: {exitCode: 0}
  - approve: true
  - input: {remote: origin}
  - {signal: published, failed: true}

expect:
  outcome: failure
