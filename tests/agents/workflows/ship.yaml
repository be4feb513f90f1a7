metadata: {name: Ship, version: 1.0.0, description: "A task, a command, a gate and a task"}
nodes:
  - {id: start, type: start, connections: {default: first}}
  - {id: first, type: agent-directive, directive: Do the first thing, connections: {success: check}}
  - {id: check, type: command, run: [git, status], connections: {passed: confirm, failed: first}}
  - id: confirm
    type: agent-directive
    directive: Ask whether to ship
    humanGate: {label: Ship it?}
    connections: {success: last}
  - {id: last, type: agent-directive, directive: Do the last thing, connections: {success: end}}
  - {id: end, type: end}
