# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: The folder is no repository.
workflow: release

steps:
  - input: {tag: v1.4.0, execution_note: shop 1.4.0}
  - command: {exitCode: 128}

expect:
  outcome: failure
