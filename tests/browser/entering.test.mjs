// Getting in: through a proxy, from two tabs, and at addresses that have no page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Daemon } from "./harness.mjs";
import { follow, press, sharedBrowser, texts } from "./pages.mjs";
import { CREDENTIALS, freePort, startProxy } from "./proxy.mjs";

const WORKFLOW = {
  metadata: { name: "Greet", version: "1.0.0", description: "Says hello." },
  nodes: [
    { id: "start", type: "start", connections: { default: "greet" } },
    { id: "greet", type: "agent-directive", directive: "Say hello.", completionCondition: "It is said", connections: { success: "end" } },
    { id: "end", type: "end" },
  ],
};

const openPage = sharedBrowser();

async function setUp(t, publicUrl, options) {
  const daemon = new Daemon(publicUrl);
  daemon.commit("Add a greeting", { "workflows/greet.json": WORKFLOW });
  const token = daemon.flowpin("token", "create", "ada", "--scope", "admin");
  return { token, ...(await openPage(t, daemon, options)) };
}

async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await press(page, "Sign in");
}

test("behind nginx with TLS and a password, a person signs in, acts and signs out", async (t) => {
  const port = await freePort();
  const site = `https://localhost:${port}`;
  const { daemon, page, token } = await setUp(t, site, { httpCredentials: CREDENTIALS, ignoreHTTPSErrors: true });
  await startProxy(t, port, daemon.url);
  const id = await daemon.begin("greet", token);
  await page.goto(`${site}/runs/${id}`);
  await signIn(page, "fp_wrong");
  assert.match(await page.getByRole("alert").innerText(), /unknown or revoked/);
  await signIn(page, token);
  await follow(page, "Stop");
  await press(page, "Stop the run");
  await page.locator("h1 .is-stopped").waitFor();
  assert.deepEqual((await page.context().cookies()).map((it) => it.secure), [true, true]);
  await follow(page, "Sign out");
  await press(page, "Sign out");
  assert.equal(page.url(), `${site}/login`);

  for (const origin of ["https://localhost", "http://localhost", `http://localhost:${port}`]) {
    assert.equal((await daemon.fetch("/healthz", { headers: { origin } })).status, 403, origin);
  }
});

test("two tabs can both sign in, and each returns to its node", async (t) => {
  const { daemon, page, token } = await setUp(t);
  const tabs = [[page, "greet"], [await page.context().newPage(), "end"]];
  for (const [tab, id] of tabs) await tab.goto(`${daemon.url}/workflows/greet#node-${id}`);
  for (const [tab, id] of tabs) {
    await signIn(tab, token);
    await tab.locator(".sheet.selected").waitFor();
    assert.deepEqual(await texts(tab, ".sheet:visible h2"), [id]);
  }
});

test("a sign-in form that is out of date says so, and works the second time", async (t) => {
  const { page, open, token } = await setUp(t);
  await open("/runs");
  await page.context().clearCookies();
  await signIn(page, token);
  assert.match(await page.getByRole("alert").innerText(), /out of date/);
  await signIn(page, token);
  assert.deepEqual(await texts(page, "h1"), ["Runs"]);
});

test("every address gives a page", async (t) => {
  const { daemon, page, open, token } = await setUp(t);
  await open("/no/such/page");
  await signIn(page, token);
  const headings = {
    "/workflows": "Workflows",
    "/runs/": "Runs",
    "/runs?status=waiting,failed": "Runs",
    "/runs?status=sleepy": "Not a valid request",
    "/rollback": "Not a valid request",
    "/no/such/page": "Not found",
    "/mcp": "Not found",
    "/metrics": "Not found",
    "/proposals/accept": "Not found",
    "/assets/none.css": "Not found",
  };
  for (const [path, heading] of Object.entries(headings)) {
    await open(path);
    assert.deepEqual([await texts(page, "h1"), await page.locator(".who").count()], [[heading], 1], path);
  }
  const foreign = await daemon.fetch("/", { token, headers: { origin: "https://elsewhere.example", accept: "text/html" } });
  assert.match(await foreign.text(), /<h1>Not allowed/);
  assert.equal((await (await daemon.fetch("/no/such/page", { token })).json()).error.kind, "not-found");
});
