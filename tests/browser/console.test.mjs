import assert from "node:assert/strict";
import { test } from "node:test";
import { Daemon } from "./harness.mjs";
import { MARKUP, assertInert, follow, node, press, sharedBrowser, texts } from "./pages.mjs";

const PLAYBOOK = `# House style

Be **brief**. ${MARKUP}

[guide](https://example.com/guide), [trap](javascript:alert(1)), ![pixel](https://example.com/pixel.png)

| Word | Use |
| ---: | :-: |
| very | no |
`;

/** A draft that is sent back until it is ready, and then approved. */
function release({ manner = "carefully", announce = false } = {}) {
  const properties = { ready: { type: "boolean" }, summary: { type: "string", description: "What changed" } };
  const step = { type: "agent-directive", completionCondition: "It is done" };
  const nodes = [
    { id: "start", type: "start", connections: { default: "draft" } },
    {
      ...step,
      id: "draft",
      directive: `Write the notes ${manner}. ${MARKUP}\n\n{{playbook:style}}`,
      inputSchema: { type: "object", properties, required: ["ready"] },
      connections: { success: "is-ready" },
    },
    {
      id: "is-ready",
      type: "condition",
      condition: { operator: "eq", left: { contextPath: "draft.ready" }, right: true },
      connections: { true: "sign-off", false: "draft" },
    },
    { id: "sign-off", type: "lock", reason: "Publish {{draft.summary}}", connections: { unlocked: announce ? "announce" : "end" } },
    ...(announce ? [{ ...step, id: "announce", directive: "Tell everyone.", connections: { success: "end" } }] : []),
    { id: "end", type: "end" },
  ];
  return { metadata: { name: "Release", version: "1.0.0", description: `Ships. ${MARKUP}` }, nodes };
}

const openPage = sharedBrowser();

/** A daemon that has released 1.0.0 and 1.1.0, and a page on it. */
function setUp(t, options) {
  const daemon = new Daemon();
  daemon.commit("Add the release", { "workflows/release.json": release(), "playbooks/style.md": PLAYBOOK });
  daemon.commit(`Announce ${MARKUP}`, { "workflows/release.json": release({ manner: "quickly", announce: true }) });
  return openPage(t, daemon, options);
}

const post = (fields, token) => ({ method: "POST", body: new URLSearchParams(fields), token });

test("a workflow opens as a graph whose nodes can be read, found and zoomed", async (t) => {
  const { page, open } = await setUp(t);
  await open("/");
  await assertInert(page.locator(".deployed"));
  await page.locator("#workflows").getByRole("link", { name: "release" }).click();
  await assertInert(page.locator(".releases"));

  const sheet = page.locator(".sheet:visible");
  await node(page, "draft").click();
  await assertInert(sheet);
  assert.match(await sheet.innerText(), /Write the notes quickly[^]*ready boolean, required/);
  await page.keyboard.press("Escape");
  assert.equal(await sheet.count(), 0);

  const width = async () => (await node(page, "draft").boundingBox()).width;
  const unzoomed = await width();
  await page.keyboard.press("+");
  assert.ok((await width()) > unzoomed);

  await page.keyboard.press("/");
  await page.keyboard.type("tell everyone");
  await page.keyboard.press("Enter");
  assert.deepEqual(await texts(page, ".sheet:visible h2"), ["announce"]);

  await open("/workflows/release@1.0.0#node-is-ready");
  assert.match(await sheet.innerText(), /when draft\.ready == true/);
  assert.equal(await node(page, "announce").count(), 0);
});

test("two versions are compared by node and by word", async (t) => {
  const { page, open } = await setUp(t);
  await open("/workflows/release");
  await follow(page, "Compare with 1.0.0");
  assert.match(await page.locator("#side h2").innerText(), /1\.0\.0 → 1\.1\.0 minor/);
  assert.deepEqual(await texts(page, "svg .node.added .badge"), ["+"]);
  assert.equal(await page.locator('svg .edge.removed[data-from="sign-off"][data-to="end"]').count(), 1);
  assert.deepEqual(await texts(page, "#node-draft :is(del, ins)"), ["carefully", "quickly"]);
  await assertInert(page.locator("#node-draft"));
});

test("a proposal is compared with where it forked, and a refused tip is explained and undone", async (t) => {
  const { daemon, page, open } = await setUp(t);
  daemon.git("switch", "--create", "proposals/calm");
  daemon.commit("Slow down", { "workflows/release.json": release({ manner: "calmly", announce: true }) });
  daemon.git("switch", "main");
  daemon.commit("Reword the style", { "playbooks/style.md": "Be kind." });
  daemon.commit("Break it", { "workflows/broken.json": "{" });

  await open("/");
  assert.match(await page.getByRole("alert").innerText(), /was refused[^]*workflows\/broken\.json/);
  await follow(page, "proposals/calm");
  assert.deepEqual(await texts(page, "#side :is(del, ins)"), ["quickly", "calmly"]);
  await open("/workflows/release@proposals/calm#node-draft");
  assert.match(await page.locator(".sheet:visible").innerText(), /calmly/);

  await open("/");
  await follow(page, "Roll back to the live commit");
  await press(page, "Roll back");
  assert.match(await page.locator(".deployed").innerText(), /Roll back to/);
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("a playbook is rendered without its HTML, its images or its unsafe links", async (t) => {
  const { page, open } = await setUp(t);
  await open("/playbooks");
  await follow(page, "style");
  await assertInert(page.locator(".prose"));
  assert.deepEqual(await texts(page, ".prose :is(strong, td)"), ["brief", "very", "no"]);
  assert.deepEqual(await texts(page, ".prose a"), ["guide", "pixel"]);
  assert.equal(await page.locator(".prose img").count(), 0);
  assert.deepEqual(await texts(page, "aside .reasons a"), ["release"]);
});

test("a run is watched as it advances, and its lock is approved", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const id = await daemon.begin("release");
  await open(`/runs/${id}`);
  const standsAt = (name) => node(page, name).and(page.locator(".current")).waitFor();
  await standsAt("draft");
  await page.locator(".step summary").click();
  await assertInert(page.locator(".step .text"));

  await daemon.step(id, { ready: "perhaps" });
  await page.locator(".timeline > .is-rejected").waitFor();
  await daemon.step(id, { ready: true, summary: MARKUP });
  await standsAt("sign-off");
  assert.equal(await page.locator(".timeline > li").count(), 3);
  assert.equal(await page.locator(".step[open]").count(), 1, "what the reader opened stays open");
  assert.equal(await page.locator("svg .edge.taken").count(), 3);
  assert.match(await page.locator(".is-answered pre").innerText(), /<img class=/);
  assert.match(await page.locator(".is-started").innerText(), /playbook style 1\.0\.0/);
  await assertInert(page.locator(".notification"));

  await follow(page, "Approve");
  await assertInert(page.locator("form .banner"));
  await press(page, "Approve");
  await page.locator(".banner.is-approved").waitFor();
  assert.match(await daemon.step(id, {}), /Tell everyone/);
  await daemon.step(id, {});
  await page.locator("h1 .is-succeeded").waitFor();
});

test("an approval holds only for the lock that was shown", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const id = await daemon.begin("release");
  await daemon.call("lock", { action: "lock", executionId: id, reason: "May I start?" });
  await open(`/runs/${id}/approve`);
  daemon.flowpin("approve", id);
  await daemon.step(id, {});
  await daemon.step(id, { ready: true, summary: "everything" });
  await press(page, "Approve");
  assert.match(await page.getByRole("alert").innerText(), /another lock/);
});

test("a long timeline has pages", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const id = await daemon.begin("release");
  for (let lap = 0; lap < 30; lap++) await daemon.step(id, { ready: false });
  await open(`/runs/${id}`);
  assert.equal(await node(page, "draft").locator(".visits").textContent(), "31");
  assert.deepEqual([await page.locator(".timeline > li").count(), await page.locator(".is-started").count()], [25, 0]);
  await follow(page, "Earlier");
  await page.locator(".is-started").waitFor();
  await daemon.step(id, { ready: true, summary: "it" });
  await page.locator(".banner.is-waiting").waitFor();
  assert.equal(await page.locator(".timeline > li").count(), 25, "a page of earlier entries doesn't grow");
});

test("a rollback shows its effect first, and is refused once the branch has moved", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const id = await daemon.begin("release");
  const confirm = async () => {
    await open("/workflows/release");
    await follow(page, "Roll back to 1.0.0");
    assert.match(await page.locator("form").innerText(), /1\.1\.0 → 1\.0\.0[^]*workflows\/release\.json/);
    assert.equal(await page.locator(`form a[href="/runs/${id}"]`).count(), 1);
  };
  await confirm();
  daemon.commit("Add a readme", { "README.md": "Hello." });
  await press(page, "Roll back");
  assert.match(await page.getByRole("alert").innerText(), /branch is at/);

  await confirm();
  await page.getByLabel("Reason").fill("Too hasty");
  await press(page, "Roll back");
  assert.equal(await page.locator("#workflows .tag").innerText(), "1.0.0");
  assert.match(daemon.git("log", "-1", "--format=%B"), /^Roll back release to 1\.0\.0[^]*Too hasty/);
});

test("a phone without JavaScript can read a node, approve and stop", async (t) => {
  const { daemon, page, open } = await setUp(t, { javaScriptEnabled: false, viewport: { width: 375, height: 700 } });
  await open("/workflows/release#node-announce");
  assert.match(await page.locator(".sheet:visible").innerText(), /Tell everyone/);

  const id = await daemon.begin("release");
  await daemon.step(id, { ready: true, summary: "it" });
  await open("/runs?status=waiting");
  await follow(page, "Approve");
  await press(page, "Approve");
  await follow(page, "Stop");
  await page.getByLabel("Reason").fill(MARKUP);
  await press(page, "Stop the run");
  await assertInert(page.locator(".timeline > .is-stopped"));
  await open("/runs?status=running");
  assert.equal(await page.locator(".empty").innerText(), "No run matches.");
});

test("every POST needs the visitor's own CSRF token, and every page is sent hardened", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const id = await daemon.begin("release");
  await open(`/runs/${id}/stop`);
  const foreign = await page.locator("[name=csrf]").inputValue();
  for (const path of [`/runs/${id}/stop`, `/runs/${id}/approve`, "/rollback", "/login", "/logout"]) {
    for (const fields of [{}, { csrf: "" }, { csrf: foreign }]) {
      assert.equal((await daemon.fetch(path, post(fields))).status, 403, path);
    }
  }
  assert.match(await daemon.step(id, { ready: false }), /Your next task/);

  for (const [path, status] of [["/", 200], ["/assets/console.js", 200], ["/workflows/absent", 404], ["/runs?offset=-1", 400]]) {
    const response = await daemon.fetch(path);
    const header = (name) => response.headers.get(name);
    assert.equal(response.status, status, path);
    assert.match(header("content-security-policy"), /^default-src 'none';(?!.*unsafe).*frame-ancestors 'none'/);
    assert.deepEqual(["x-content-type-options", "referrer-policy", "cache-control"].map(header), ["nosniff", "same-origin", "no-store"]);
  }
});

test("a sign-in returns to a local page, opens only the console, and ends with its token", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const token = daemon.flowpin("token", "create", "ada", "--scope", "admin");
  const signIn = async (secret) => {
    await page.getByLabel("Token").fill(secret);
    await press(page, "Sign in");
  };
  assert.equal((await daemon.fetch("/")).status, 401);
  await open("/compare?id=release&from=1.0.0");
  await signIn("fp_wrong");
  assert.match(await page.getByRole("alert").innerText(), /unknown or revoked/);
  await signIn(token);
  assert.equal(page.url(), `${daemon.url}/compare?id=release&from=1.0.0`);

  const { name, value, httpOnly, sameSite } = (await page.context().cookies()).find((it) => it.name === "flowpin_session");
  assert.ok(!value.includes(token));
  assert.deepEqual([httpOnly, sameSite], [true, "Lax"]);
  const status = async (path) => (await daemon.fetch(path, { headers: { cookie: `${name}=${value}` } })).status;
  assert.deepEqual(await Promise.all(["/runs", "/mcp", "/metrics", "/api/status"].map(status)), [200, 401, 401, 401]);

  await follow(page, "Sign out");
  await press(page, "Sign out");
  await open("/login?next=//localhost/elsewhere");
  await signIn(token);
  assert.equal(page.url(), `${daemon.url}/`);

  daemon.flowpin("token", "revoke", "ada");
  await open("/runs");
  assert.equal(page.url(), `${daemon.url}/login?next=/runs`);
});

test("each scope sees its share", async (t) => {
  const { daemon } = await setUp(t);
  const tokens = ["run", "author", "admin"].map((scope) => daemon.flowpin("token", "create", scope, "--scope", scope));
  const id = await daemon.begin("release", tokens[0]);
  const each = (ask) => Promise.all(tokens.map(ask));
  const text = async (path, token) => (await daemon.fetch(path, { token })).text();
  const expected = {
    "/": [200, 200, 200],
    [`/runs/${id}`]: [200, 404, 200],
    "/workflows/release": [403, 200, 200],
    "/compare": [403, 200, 200],
    "/playbooks": [403, 200, 200],
    "/playbooks/style": [403, 200, 200],
    [`/runs/${id}/approve`]: [403, 403, 200],
    [`/runs/${id}/stop`]: [403, 403, 200],
    "/rollback?target=release@1.0.0": [403, 403, 200],
  };
  for (const [path, statuses] of Object.entries(expected)) {
    assert.deepEqual(await each(async (token) => (await daemon.fetch(path, { token })).status), statuses, path);
  }
  assert.deepEqual(await each(async (token) => (await text("/runs?owner=run", token)).includes(id)), [true, false, true]);
  assert.deepEqual(await each(async (token) => (await text("/", token)).includes("Announce")), [false, true, true]);

  const send = (path, fields) => async (token) => {
    const [, csrf] = /name="csrf" value="(\w+)"/.exec(await text("/logout", token));
    return (await daemon.fetch(path, post({ csrf, ...fields }, token))).status;
  };
  const rollback = { target: "release@1.0.0", expected_commit: daemon.git("rev-parse", "HEAD") };
  assert.deepEqual(await each(send(`/runs/${id}/approve`, { lock: "none" })), [403, 403, 409]);
  assert.deepEqual(await each(send(`/runs/${id}/stop`, { seen: 1 })), [403, 403, 303]);
  assert.deepEqual(await each(send("/rollback", rollback)), [403, 403, 303]);
});
