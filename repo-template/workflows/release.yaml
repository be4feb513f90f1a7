# yaml-language-server: $schema=../.flowpin/workflow.schema.json
metadata:
  name: Release
  version: 1.0.0
  description: >-
    Prepare a release, have a person approve its commit, tag it, and wait until the pipeline says that it is out.
  schemaVersion: 1

nodes:
  - id: start
    type: start
    connections: {default: prepare}

  - id: prepare
    type: agent-directive
    directive: |-
      Prepare the release that the user asks for: raise the version, and bring the changelog up to
      date. Commit that. Don't tag or push yet.
    completionCondition: The version and the changelog are committed.
    inputSchema:
      type: object
      properties:
        tag: {type: string, minLength: 1, description: The tag that the release is to get}
        execution_note: {type: string, minLength: 1, description: The project and its new version}
      required: [tag, execution_note]
    connections: {success: committed}

  # Any command tells flowpin the commit, and whether the work tree differs from it. Your tests would go well here.
  - id: committed
    type: command
    run: [git, status, --short]
    timeout: 1m
    connections: {passed: clean, failed: not-released}

  - id: clean
    type: condition
    condition: committed.uncommitted == false
    connections: {"true": approve, "false": not-released}

  - id: approve
    type: lock
    reason: Release commit {{committed.commit}} as {{prepare.tag}}
    timeout: 1d
    connections: {unlocked: publish, declined: not-released, timeout: not-released}

  - id: publish
    type: agent-directive
    directive: |-
      Tag commit {{committed.commit}} as {{prepare.tag}}, and push the tag. Put this line into the
      tag's message, so that the pipeline finds this run:

      Flowpin-Run: {{executionId}}
    completionCondition: The remote has the tag.
    inputSchema:
      type: object
      properties:
        remote: {type: string, minLength: 1, description: The remote that you pushed to}
      required: [remote]
    connections: {success: published}

  # The pipeline ends with `flowpin signal RUN published`, under a token of its own with the scope `approve`.
  - id: published
    type: wait
    signal: published
    timeout: 1h
    connections: {passed: end, failed: not-released, timeout: not-released}

  - id: end
    type: end
    finalOutput: [tag]

  - id: not-released
    type: end
    outcome: failure
