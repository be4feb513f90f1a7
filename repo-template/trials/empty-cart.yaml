# yaml-language-server: $schema=../.flowpin/trial.schema.json
description: An easy bug, which a good agent always fixes.
workflow: bug-fix
prompt: The total of an empty cart is wrong. It charges for shipping, and should be 0.
folder: trials/empty-cart
hidden: trials/empty-cart-tests
# With -I, no file of the agent's can stand in for unittest.
grade: [python3, -I, -m, unittest, discover, -p, test_total.py]
person:
  ask-for-details:
    input: {decision: stop, user_reply: I know no more than that.}
  escalate:
    input: {decision: stop, user_reply: Leave it as it is.}
