// The official npm MCP SDK finishes a run. FLOWPIN_BIN names the binary.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

test("the SDK lists the tools and finishes a run through each list", async (context) => {
  const scratch = mkdtempSync(join(tmpdir(), "flowpin-"));
  const flags = ["serve", "--init", "--repo", join(scratch, "repo"), "--listen", "127.0.0.1:0"];
  const daemon = spawn(process.env.FLOWPIN_BIN ?? "flowpin", flags, { stdio: ["ignore", "pipe", "ignore"] });
  const [client, grouped] = ["separate", "grouped"].map((name) => new Client({ name, version: "1" }));
  context.after(async () => {
    await client.close();
    await grouped.close();
    daemon.kill();
    await once(daemon, "exit");
    rmSync(scratch, { recursive: true });
  });
  for await (const line of createInterface({ input: daemon.stdout })) {
    const url = line.match(/http:\S+\/mcp/);
    if (url) {
      await client.connect(new StreamableHTTPClientTransport(new URL(url[0])));
      await grouped.connect(new StreamableHTTPClientTransport(new URL(`${url[0]}?tools=grouped`)));
      break;
    }
  }
  /** @type {(name: string, args: Record<string, unknown>, through?: Client) => Promise<string>} */
  const call = async (name, args, through = client) => {
    const result = await through.callTool({ name, arguments: args });
    assert.equal(result.isError, false, JSON.stringify(result));
    return /** @type {{text: string}[]} */ (result.content)[0].text;
  };

  assert.equal((await client.listTools()).tools.length, 10);
  const nodes = [
    { id: "start", type: "start", connections: { default: "greet" } },
    { id: "greet", type: "agent-directive", directive: "Say hello", connections: { success: "end" } },
    { id: "end", type: "end" },
  ];
  const metadata = { name: "Hello", version: "1.0.0", description: "One step" };
  await call("manage", { action: "create", workflow: { metadata, nodes } });
  /** @param {string} text */
  const idsOf = (text) => ({ processId: text.match(/Process ID: (\S+)/)?.[1], attemptId: text.match(/Step attempt ID: (\S+)/)?.[1] });
  const step = await call("start", { workflowId: "hello" });
  assert.match(step, /Your next task: Say hello/);
  assert.match(await call("step", idsOf(step)), /completed successfully/);

  assert.equal((await grouped.listTools()).tools.length, 5);
  const prepared = await call("execution", { action: "prepare", workflowId: "hello" }, grouped);
  const startAttemptId = prepared.match(/Start attempt ID: (\S+)/)?.[1];
  const started = await call("execution", { action: "execute", startAttemptId }, grouped);
  assert.match(await call("execution", { action: "step", ...idsOf(started) }, grouped), /completed successfully/);
});
