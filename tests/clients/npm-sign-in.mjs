// The official npm client signs in, waits until its token has expired, and finishes a run. It prints the page for a person to
// open, and reads where that has led. `tests/agents/test_sign_in.py` runs it, with the MCP URL and the seconds to wait.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";

import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const redirectUrl = "example-app://signed-in/";
/** @type {Record<string, any>} */
const kept = {};
/** @type {import("@modelcontextprotocol/sdk/client/auth.js").OAuthClientProvider} */
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "npm client", redirect_uris: [redirectUrl] },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  redirectToAuthorization: (url) => void process.stdout.write(`${url}\n`),
};
const transport = () => new StreamableHTTPClientTransport(new URL(process.argv[2]), { authProvider });
const client = new Client({ name: "npm", version: "1" });
const first = transport();
await assert.rejects(client.connect(first), UnauthorizedError);
const [answer] = await once(process.stdin, "data");
await first.finishAuth(new URL(String(answer)).searchParams.get("code") ?? "");
await client.connect(transport());

const step = JSON.stringify(await client.callTool({ name: "start", arguments: { workflowId: "hello" } }));
await setTimeout(Number(process.argv[3]) * 1000);
const [processId, attemptId] = [/Process ID: ([\w-]+)/, /attempt ID: ([\w-]+)/].map((label) => step.match(label)?.[1]);
await client.callTool({ name: "step", arguments: { processId, attemptId } });
await client.close();
process.stdin.destroy();
