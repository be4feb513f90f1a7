// A real Gitea as the provider. `ada` is in the organization `platform`, and `bob` in none.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { freePort } from "./proxy.mjs";

export const PASSWORD = "only-for-this-test";

export async function startGitea(t, redirectUri) {
  const [home, port] = [mkdtempSync(join(tmpdir(), "flowpin-gitea-")), await freePort()];
  const issuer = `http://127.0.0.1:${port}`;
  const settings = [
    "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true",
    `[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}\nROOT_URL = ${issuer}/\nDISABLE_SSH = true\nOFFLINE_MODE = true`,
    `[database]\nDB_TYPE = sqlite3\nPATH = ${home}/gitea.db`,
    "[security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false",
  ];
  mkdirSync(join(home, "custom/conf"), { recursive: true });
  writeFileSync(join(home, "custom/conf/app.ini"), settings.join("\n"));
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, GITEA_WORK_DIR: home }, stdio: "ignore" };
  execFileSync("gitea", ["migrate"], options);
  for (const name of ["ada", "bob"]) {
    const account = ["--username", name, "--password", PASSWORD, "--email", `${name}@example.com`, `--admin=${name === "ada"}`];
    execFileSync("gitea", ["admin", "user", "create", ...account, "--must-change-password=false"], options);
  }
  const server = spawn("gitea", ["web"], options);
  const closed = once(server, "close");
  t.after(async () => {
    server.kill("SIGKILL");
    await closed;
    rmSync(home, { recursive: true, force: true });
  });
  while (!(await fetch(`${issuer}/api/healthz`).catch(() => false))) {
    assert.equal(server.exitCode, null, "Gitea has ended");
    await setTimeout(50);
  }

  const ask = async (method, route, body) => {
    const headers = { authorization: `Basic ${btoa(`ada:${PASSWORD}`)}`, "content-type": "application/json" };
    const response = await fetch(`${issuer}/api/v1/${route}`, { method, headers, body: JSON.stringify(body) });
    assert.ok(response.ok, route);
    return method === "POST" && response.json();
  };
  await ask("POST", "orgs", { username: "platform" });
  const client = await ask("POST", "user/applications/oauth2", { name: "flowpin", redirect_uris: [redirectUri], confidential_client: true });
  return { issuer, client: { id: client.client_id, secret: client.client_secret }, ask };
}
