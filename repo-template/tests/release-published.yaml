# yaml-language-server: $schema=../.flowpin/scenario.schema.json
description: A person approves, and the pipeline confirms the release.
workflow: release

steps:
  - input: {tag: v1.4.0, execution_note: shop 1.4.0}
    expect: {node: committed, contains: git status}
  - command: {exitCode: 0}
    expect: {node: approve}
  - approve: true
    expect: {node: publish}
  - input: {remote: origin}
    expect: {node: published}
  - signal: published

expect:
  outcome: success
  evidence: confirmed
