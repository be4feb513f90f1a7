// Workflows that several test files use.

/** One task, whose answer `ok` decides whether the run succeeds. */
export const job = (directive) => ({
  metadata: { name: "Job", version: "1.0.0", description: "A job." },
  nodes: [
    { id: "start", type: "start", connections: { default: "work" } },
    {
      id: "work",
      type: "agent-directive",
      directive,
      inputSchema: { type: "object", properties: { ok: { type: "boolean" } }, required: ["ok"] },
      cases: [{ when: "ok == false", output: "failed" }],
      connections: { failed: "failed", success: "done" },
    },
    { id: "done", type: "end" },
    { id: "failed", type: "end", outcome: "failure" },
  ],
});
