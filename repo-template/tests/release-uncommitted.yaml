# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: The changelog was never committed.
workflow: release

steps:
  - input: {tag: v1.4.0, execution_note: shop 1.4.0}
  - command: {uncommitted: true}

expect:
  outcome: failure
