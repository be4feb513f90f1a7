metadata: {name: Hello, version: 1.0.0, description: One step}
nodes:
  - {id: start, type: start, connections: {default: greet}}
  - {id: greet, type: agent-directive, directive: Say hello, connections: {success: end}}
  - {id: end, type: end}
