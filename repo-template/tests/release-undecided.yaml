# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: Nobody decides within a day.
workflow: release

steps:
  - input: {tag: v1.4.0, execution_note: shop 1.4.0}
  - command: {exitCode: 0}
  - timeout: true

expect:
  outcome: failure
