metadata: {name: Ask, version: 1.0.0, description: One gate}
nodes:
  - {id: start, type: start, connections: {default: confirm}}
  - {id: confirm, type: agent-directive, directive: Ask whether to ship, humanGate: {}, connections: {success: end}}
  - {id: end, type: end}
