# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: A person declines the release.
workflow: release

steps:
  - input: {tag: v1.4.0, execution_note: shop 1.4.0}
  - command: {exitCode: 0}
  - decline: Not on a Friday

expect:
  outcome: failure
