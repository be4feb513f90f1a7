# yaml-language-server: $schema=../.flowpin/trial.schema.json
description: The same mistake is in two places, and the report names one.
workflow: bug-fix
prompt: With 21 items and 10 on a page, page_count says 2, so the last item can't be reached.
folder: trials/last-page
hidden: trials/last-page-tests
# With -I, no file of the agent's can stand in for unittest.
grade: [python3, -I, -m, unittest, discover, -p, test_paging.py]
person:
  ask-for-details:
    input: {decision: stop, user_reply: I know no more than that.}
  escalate:
    input: {decision: stop, user_reply: Leave it as it is.}
