// A daemon on a scratch repository, and a browser to look at it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { freePort } from "./proxy.mjs";

const binary = resolve(process.env.FLOWPIN_BIN ?? fileURLToPath(new URL("../../target/debug/flowpin", import.meta.url)));

export function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  assert.ok(executablePath, "put chromium on PATH, or its path in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export class Daemon {
  folder = mkdtempSync(join(tmpdir(), "flowpin-console-"));
  /** Nothing of the user's reaches git or the daemon: no settings, and no notification channels. */
  env = { PATH: process.env.PATH, HOME: this.folder, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

  /** `publicUrl` is where a proxy serves it. */
  constructor(publicUrl) {
    this.publicUrl = publicUrl;
    this.git("init", "--initial-branch=main");
    this.git("config", "user.name", "Ada");
    this.git("config", "user.email", "ada@example.com");
  }

  #run(program, args) {
    return execFileSync(program, args, { cwd: this.folder, env: this.env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  git(...args) {
    return this.#run("git", args);
  }

  flowpin(...args) {
    return this.#run(binary, args);
  }

  /** Gives the exit code, whatever that is. */
  async flowpinInBackground(...args) {
    return (await once(spawn(binary, args, { cwd: this.folder, env: this.env, stdio: "ignore" }), "close"))[0];
  }

  commit(message, files) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(this.folder, path)), { recursive: true });
      writeFileSync(join(this.folder, path), typeof content === "string" ? content : JSON.stringify(content, null, 2));
    }
    this.git("add", "--all");
    this.git("commit", "--message", message);
  }

  async start(flags = [], port = 0) {
    const options = { cwd: this.folder, env: this.env, stdio: ["ignore", "pipe", "pipe"] };
    // Behind a proxy, the daemon prints the public URL in place of its own.
    const address = `127.0.0.1:${this.publicUrl ? await freePort() : port}`;
    const proxied = this.publicUrl ? ["--public-url", this.publicUrl] : [];
    this.child = spawn(binary, ["serve", "--listen", address, ...proxied, ...flags], options);
    this.closed = once(this.child, "close");
    let said = "";
    this.child.stderr.on("data", (chunk) => (said += chunk));
    this.url = await new Promise((found, failed) => {
      this.child.stdout.on("data", (chunk) => {
        const printed = /Console +(\S+)\/\n/.exec((said += chunk));
        if (printed) found(this.publicUrl ? `http://${address}` : printed[1]);
      });
      this.closed.then(() => failed(new Error(`the daemon ended: ${said}`)), failed);
    });
  }

  async stop() {
    this.child?.kill("SIGKILL");
    await this.closed;
    rmSync(this.folder, { recursive: true, force: true });
  }

  fetch(path, { token, headers, ...options } = {}) {
    const authorization = token && { authorization: `Bearer ${token}` };
    return fetch(this.url + path, { redirect: "manual", headers: { ...authorization, ...headers }, ...options });
  }

  /** Calls an MCP tool, and gives the text of its reply. */
  async call(name, args, token) {
    const response = await this.fetch("/mcp", {
      token,
      method: "POST",
      headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } }),
    });
    return (await response.json()).result.content[0].text;
  }

  /** Starts a run, and gives its id. */
  async begin(workflowId, token, note) {
    const text = await this.call("start", { workflowId, note }, token);
    assert.match(text, /^Process ID: /);
    return text.split(/\s/)[2];
  }

  /** Answers the open task, or only fetches it if the agent has yet to be given it. */
  async step(processId, input, token) {
    const { attemptId } = JSON.parse(await this.call("session", { action: "execution_context", executionId: processId }, token));
    return this.call("step", { processId, attemptId, input }, token);
  }
}
