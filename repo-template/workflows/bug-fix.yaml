# yaml-language-server: $schema=../.flowpin/workflow.schema.json
metadata:
  name: Bug fix
  version: 1.0.0
  description: >-
    Show a bug with a failing test, fix its cause, and see the same test pass. Turns to a person when
    the attempts run out.
  schemaVersion: 1

variableRegistry:
  attempts:
    type: integer
    default: 0
    description: Fixes tried since the start, or since the user last helped
  reproductions:
    type: integer
    default: 0
    description: Tests that were meant to show the bug, and didn't
  max_attempts:
    type: integer
    minimum: 1
    default: 3
    description: Tests or fixes to try before turning to the user
  log_path:
    type: string
    minLength: 1
    description: The file that records each attempt, outside version control
  outcome:
    type: string
    enum: [fixed, unresolved]
    default: unresolved
    description: How the run ended

nodes:
  - id: start
    type: start
    connections: {default: understand}

  - id: understand
    type: agent-directive
    directive: |-
      Establish what the bug is from the user's report: what happens, what should happen, and under
      which conditions. Ask only for what the report and the code can't tell you.

      Start a log in a file outside version control. Record the report there, and the tests that
      already fail before you touch anything.
    completionCondition: The symptom and the expected behaviour are clear, and the log exists.
    inputSchema:
      type: object
      globalInputs: [log_path]
      properties:
        symptom:
          type: string
          minLength: 1
          description: What goes wrong and what should happen, in a sentence
        execution_note:
          type: string
          minLength: 1
          description: The bug in a few words, as a label for this run
      required: [log_path, symptom, execution_note]
    connections: {success: reproduce}

  - id: reproduce
    type: agent-directive
    directive: |-
      Reproduce this bug: {{understand.symptom}}

      Write the smallest test that fails because of it, or a script where a test can't reach it. Give
      it a file that the fix won't touch, since it has to stay as it is from here on. Make sure that
      it fails for the reported reason. Leave the product's code as it is.

      Record what you tried in {{log_path}}. Give the command only if you saw it fail. It has to
      name that file, by the same path that you give as `test`.
    completionCondition: You saw the bug happen, or the log says what you tried without seeing it.
    inputSchema:
      type: object
      properties:
        command:
          type: string
          minLength: 1
          description: The shell command that runs that test; leave it out if there is none
        test:
          type: string
          minLength: 1
          description: The file that holds the test, from the top of the repository
      dependencies:
        command: [test]
    cases:
      - when: exists(command) and exists(test) and command contains test
        output: reproduced
      - when: exists(command)
        output: unrelated
    connections: {reproduced: red, unrelated: not-shown, success: ask-for-details}

  # Only the agent knows the command, so it proves itself by failing first.
  - id: red
    type: command
    run: [sh, -c, "{{reproduce.command}}"]
    connections: {failed: diagnose, passed: not-shown, error: not-shown}

  - id: not-shown
    type: condition
    expressions:
      - reproductions = reproductions + 1
    condition: reproductions >= max_attempts
    connections: {"true": ask-for-details, "false": reproduce}

  - id: ask-for-details
    type: agent-directive
    directive: |-
      Tell the user that the bug did not show, and what you tried. Ask for the details most likely
      to matter, such as the input, the version or the configuration, or whether to stop here.

      Wait for their reply, and add it to {{log_path}}.
    completionCondition: The user has replied.
    inputSchema:
      type: object
      properties:
        decision: {type: string, enum: [continue, stop], description: What the user chose}
        user_reply: {type: string, minLength: 1, description: The user's own words}
      required: [decision, user_reply]
    cases:
      - when: decision == 'stop'
        output: stop
    humanGate: {label: The bug could not be reproduced}
    connections: {stop: report, success: reproduce}

  - id: diagnose
    type: agent-directive
    directive: |-
      Find the cause of the failure that this command shows: {{reproduce.command}}

      {{playbook:debugging}}

      {{#if attempts}}The last fix did not hold. Start from what {{log_path}} says about it, and
      undo the parts that were wrong.

      {{/if}}Add the cause and its evidence to {{log_path}}.
    completionCondition: You can point to the code at fault, and an observation confirms it.
    inputSchema:
      type: object
      properties:
        cause:
          type: string
          minLength: 1
          description: Where the fault is, and how it leads to the symptom
      required: [cause]
    connections: {success: fix}

  - id: fix
    type: agent-directive
    directive: |-
      Fix this cause: {{diagnose.cause}}

      Make the smallest change that removes it, also wherever the same mistake is repeated. Leave
      {{reproduce.test}} exactly as it is. Don't weaken or skip a test, and leave unrelated code
      alone.
    completionCondition: >-
      The change is in the work tree, and holds nothing but the fix and its tests.
    inputSchema:
      type: object
      properties:
        files:
          type: array
          items: {type: string}
          minItems: 1
          description: The paths that you changed
      required: [files]
    expressions:
      - attempts = attempts + 1
    connections: {success: verify}

  - id: verify
    type: agent-directive
    directive: |-
      Run the project's tests and linters. Only observe: change no code in this step. Count what
      fails, leaving out what {{log_path}} lists as failing before you began, and add the results to
      that file.
    completionCondition: Everything ran after the last edit, and the count comes from that output.
    inputSchema:
      type: object
      properties:
        failures:
          type: integer
          minimum: 0
          description: New failures
      required: [failures]
    cases:
      - when: failures == 0
        output: passed
    connections: {passed: green, success: not-fixed}

  - id: green
    type: command
    run: [sh, -c, "{{reproduce.command}}"]
    unchanged: {paths: ["{{reproduce.test}}"], since: red}
    connections: {passed: changed, failed: not-fixed, error: not-fixed}

  # A test that passes in another folder, or on the very files that it failed on, shows no fix.
  - id: changed
    type: condition
    condition: green.folder == red.folder and (green.tree != red.tree or not exists(green.tree))
    connections: {"true": mark-fixed, "false": not-fixed}

  - id: not-fixed
    type: condition
    condition: attempts >= max_attempts
    connections: {"true": escalate, "false": diagnose}

  - id: escalate
    type: agent-directive
    directive: |-
      The attempts have run out ({{attempts}} made). From {{log_path}}, tell the user what you
      tried, what it ruled out and what you would try next. Ask whether to continue, with any
      guidance that they have, or to stop.

      Wait for their reply, and add it to the log.
    completionCondition: The user has replied.
    inputSchema:
      type: object
      properties:
        decision: {type: string, enum: [continue, stop], description: What the user chose}
        user_reply: {type: string, minLength: 1, description: The user's own words}
      required: [decision, user_reply]
    expressions:
      - attempts = 0
    cases:
      - when: decision == 'stop'
        output: stop
    humanGate: {label: The bug fix needs a decision}
    connections: {stop: report, success: diagnose}

  - id: mark-fixed
    type: expression
    expressions:
      - outcome = 'fixed'
    connections: {default: report}

  - id: report
    type: agent-directive
    directive: >-
      {{#eq outcome 'fixed'}}Tell the user the cause, the fix, and the commands that show it to
      work.{{else}}Tell the user that the bug remains, what has been ruled out, and which of your
      edits are still in the work tree.{{/eq}} Point them to {{log_path}}. Leave committing to them,
      unless they asked you to do it.
    completionCondition: The user knows where the bug stands, and what you changed.
    inputSchema:
      type: object
      properties:
        summary: {type: string, minLength: 1, description: The result in a sentence or two}
      required: [summary]
    cases:
      - when: outcome != 'fixed'
        output: unresolved
    connections: {unresolved: unresolved, success: end}

  - id: end
    type: end
    finalOutput: [outcome, cause, command, test, log_path]

  - id: unresolved
    type: end
    outcome: failure
    finalOutput: [outcome, log_path]
