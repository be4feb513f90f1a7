// People sign in at real providers, and let a client in.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { PASSWORD, startGitea } from "./gitea.mjs";
import { Daemon, launch } from "./harness.mjs";
import { follow, press, texts } from "./pages.mjs";
import { CLIENT, startProvider } from "./provider.mjs";
import { freePort } from "./proxy.mjs";

const RECHECK_SECONDS = 2;

async function setUp(t) {
  const [daemon, browser, port] = [new Daemon(), await launch(), await freePort()];
  t.after(() => Promise.all([browser.close(), daemon.stop()]));
  daemon.commit("Begin", { "README.md": "Ours" });
  const serve = (issuer, client, clientHost = "none") => {
    daemon.env.FLOWPIN_OIDC_SECRET = client.secret;
    const grants = ["--grant", "group:platform=admin", "--grant", "domain:example.com=run"];
    const provider = ["--oidc-issuer", issuer, "--oidc-client-id", client.id, "--oidc-recheck", `${RECHECK_SECONDS}s`];
    return daemon.start([...provider, ...grants, "--oauth-client-host", clientHost], port);
  };
  const visit = async (path) => {
    const page = await (await browser.newContext({ ignoreHTTPSErrors: true })).newPage();
    await page.goto(daemon.url + path);
    await follow(page, "Continue with");
    return page;
  };
  return { daemon, serve, visit, callback: `http://127.0.0.1:${port}/login/callback` };
}

async function enter(page, login) {
  await page.getByLabel("Login").fill(login);
  await press(page, "Enter");
}

/** As the page has it once the provider has been asked again. */
async function whoLater(page) {
  await setTimeout(RECHECK_SECONDS * 1000);
  await page.reload();
  return texts(page, ".who");
}

test("Gitea's people get their groups' scopes, until it deletes them", async (t) => {
  const { daemon, serve, visit, callback } = await setUp(t);
  const gitea = await startGitea(t, callback);
  await serve(gitea.issuer, gitea.client);
  let page;
  for (const [login, scope] of [["ada", "admin"], ["bob", "run"]]) {
    page = await visit("/runs");
    await page.locator("#user_name").fill(login);
    await page.locator("#password").fill(PASSWORD);
    await press(page, "Sign In");
    await press(page, "Authorize Application");
    await page.waitForURL(`${daemon.url}/runs`);
    assert.deepEqual(await whoLater(page), [`${login}@example.com ${scope}`]);
  }
  await gitea.ask("DELETE", "admin/users/bob");
  assert.deepEqual(await whoLater(page), []);
});

test("oidc-provider's people get their groups' scopes, as those are now", async (t) => {
  const { daemon, serve, visit, callback } = await setUp(t);
  const groups = { ada: ["platform"] };
  const provider = await startProvider(callback, groups);
  t.after(provider.stop);
  await serve(provider.issuer, CLIENT);
  const page = await visit("/access");
  await enter(page, "ada");
  await page.waitForURL(`${daemon.url}/access`);
  assert.deepEqual(await whoLater(page), ["ada@example.com admin"]);
  groups.ada = [];
  assert.deepEqual(await whoLater(page), ["ada@example.com run"]);
  delete groups.ada;
  assert.deepEqual(await whoLater(page), []);
});

test("a client with a metadata document is named on the consent page, gets its code, and can be revoked", async (t) => {
  const { daemon, serve, visit, callback } = await setUp(t);
  const provider = await startProvider(callback, { ada: ["platform"] });
  t.after(provider.stop);
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem"];
  const names = ["-subj", "/CN=publisher", "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"];
  execFileSync("openssl", ["req", "-x509", ...key, ...names, "-out", "cert.pem"], { cwd: daemon.folder, stdio: "pipe" });
  daemon.env.SSL_CERT_FILE = join(daemon.folder, "cert.pem");
  const tls = { key: readFileSync(join(daemon.folder, "key.pem")), cert: readFileSync(daemon.env.SSL_CERT_FILE) };
  const publisher = createServer(tls, (_, response) => response.end(JSON.stringify(metadata))).listen(0, "127.0.0.1");
  t.after(() => publisher.close().closeAllConnections());
  await once(publisher, "listening");
  const host = `127.0.0.1:${publisher.address().port}`;
  const [client_id, redirect_uri, code_verifier] = [`https://${host}/client.json`, `https://${host}/back`, "v".repeat(43)];
  const metadata = { client_id, client_name: "Some Editor", redirect_uris: [redirect_uri] };
  await serve(provider.issuer, CLIENT, host);

  const code_challenge = createHash("sha256").update(code_verifier).digest("base64url");
  const path = (id) => `/oauth/authorize?${new URLSearchParams({ response_type: "code", client_id: id, redirect_uri, code_challenge, code_challenge_method: "S256" })}`;
  const page = await visit(path(`https://${host}/impostor.json`));
  await enter(page, "ada");
  await page.getByText("doesn't describe it").waitFor();
  await page.goto(daemon.url + path(client_id));
  assert.match(await page.locator("form").innerText(), new RegExp(`Let Some Editor act for you.*published by ${host}.*${redirect_uri}`, "s"));
  await page.getByLabel("Also let it edit").check();
  await press(page, "Allow");
  await page.waitForURL(`${redirect_uri}?*`);

  const body = new URLSearchParams({ grant_type: "authorization_code", code: new URL(page.url()).searchParams.get("code"), client_id, code_verifier });
  const { access_token: token } = await (await daemon.fetch("/oauth/token", { method: "POST", body })).json();
  assert.deepEqual(JSON.parse(await daemon.call("session", { action: "user" }, token)), { name: "ada@example.com", scope: "author" });
  await page.goto(`${daemon.url}/access`);
  await press(page, "Revoke Some Editor of ada@example.com");
  await page.getByRole("status").waitFor();
  const refused = await daemon.fetch("/mcp", { token, method: "POST" });
  assert.match(refused.headers.get("www-authenticate"), /^Bearer resource_metadata=/);
});
