import assert from "node:assert/strict";
import { test } from "node:test";
import { Daemon } from "./harness.mjs";
import { MARKUP, PHONE, assertInert, doubleTap, follow, node, press, sharedBrowser, texts } from "./pages.mjs";

const PLAN = `${"Take one more careful step.\n".repeat(120)}DROP TABLE users`;

const ask = (id, next) => ({
  id,
  type: "agent-directive",
  directive: `Do ${id}.`,
  inputSchema: { type: "object", properties: { said: { type: "string" }, risks: { type: "array" } } },
  connections: { success: next },
});

function workflow(nodes, { version = "1.0.0", ...more } = {}) {
  const start = { id: "start", type: "start", connections: { default: nodes[0].id } };
  const end = { id: "shipped", type: "end", finalOutput: ["said"] };
  return { metadata: { name: "Sample", version, description: "A sample" }, nodes: [start, ...nodes, end], ...more };
}

const NODES = [
  ask("diagnose", "fix"),
  ask("fix", "gate"),
  { id: "gate", type: "lock", reason: "Run this: {{said}}", connections: { unlocked: "verify", declined: "fix" } },
  { id: "verify", type: "subgraph", graphId: "checks", inputMapping: {}, outputMapping: {}, connections: { success: "shipped" } },
];

const openPage = sharedBrowser();

function setUp(t, options) {
  const daemon = new Daemon();
  const variableRegistry = { manual: { type: "string", default: "A long default. ".repeat(3000) } };
  daemon.commit("Add the repair", {
    "workflows/repair.json": workflow(NODES, { variableRegistry }),
    "workflows/checks.json": workflow([ask("lint", "smoke"), ask("smoke", "shipped")]),
  });
  return openPage(t, daemon, options);
}

/** A run that waits at the lock. */
async function locked(daemon, token, label) {
  const id = await daemon.begin("repair", token, label);
  await daemon.step(id, { said: "the cause" }, token);
  await daemon.step(id, { said: PLAN, risks: [{ what: `two\nlines ${MARKUP}` }] }, token);
  return id;
}

const kinds = (daemon) => JSON.parse(daemon.flowpin("audit", "--format", "json")).entries.map((entry) => entry.kind);

test("an approver on a phone reads the whole request, declines it and then approves", async (t) => {
  const { daemon, page, open } = await setUp(t, PHONE);
  const [agent, lead] = [["agent", "run"], ["lead", "approve"]].map(([name, scope]) => daemon.flowpin("token", "create", name, "--scope", scope));
  const id = await locked(daemon, agent, "Login bug");
  await open("/");
  await page.getByLabel("Token").fill(lead);
  await press(page, "Sign in");
  assert.match(await page.locator("#waiting").innerText(), /Login bug[^]*Run this/);
  await follow(page, "Approve or decline");

  assert.ok((await page.locator("form .banner").innerText()).endsWith("DROP TABLE users"));
  assert.deepEqual(await texts(page, ".answer[open] dt:visible"), ["said", "risks › 1 › what"]);
  assert.match(await page.locator(".answer[open]").innerText(), /two\nlines/);
  await assertInert(page.locator(".answer[open]"));
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);

  await press(page, "Decline");
  assert.equal(await page.locator("textarea:invalid").count(), 1, "a decline needs a reason");
  await page.getByLabel("Reason").fill("Keep the users");
  await press(page, "Decline");
  assert.equal(await page.locator("h1").innerText(), "You have declined this");
  assert.match(await daemon.step(id, {}, agent), /declined by lead: Keep the users[^]*Do fix/);

  await follow(page, "See what waits");
  await page.getByText("No run is waiting").waitFor();
  await daemon.step(id, { said: "a backup" }, agent);
  // Home has to bring the link by itself.
  await follow(page, "Approve or decline");
  await press(page, "Approve");
  assert.equal(await page.locator("h1").innerText(), "You have approved this");
});

test("a double tap acts once, and both taps lead to the success page", async (t) => {
  const { daemon, page, open } = await setUp(t);
  daemon.commit("Reword", { "workflows/checks.json": workflow([ask("lint", "smoke"), { ...ask("smoke", "shipped"), directive: "New" }]) });
  const id = await locked(daemon);
  const run = `/runs/${id}`;
  for (const [path, success] of [[`${run}/approve`, run], [`${run}/rewind?to=fix`, run], [`${run}/stop`, run], ["/rollback?target=checks@1.0.0", "/"]]) {
    await open(path);
    assert.deepEqual(await doubleTap(page, daemon), [success, success], path);
  }
  assert.deepEqual(kinds(daemon), ["approved", "rewound", "stopped", "rolled-back"]);
});

test("a stale page says what changed, keeps what was typed, and links back", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const send = async (path, meanwhile, button) => {
    await open(path);
    await page.getByLabel("Reason").fill(MARKUP);
    await meanwhile();
    await press(page, button);
    assert.equal(await page.getByLabel("What you wrote").inputValue(), MARKUP);
    const said = await page.locator("main").innerText();
    assert.doesNotMatch(said, /session|expectedCommit|flowpin /);
    await follow(page, "Look again");
    return said;
  };
  const id = await locked(daemon);
  assert.match(await send(`/runs/${id}/approve`, () => daemon.flowpin("approve", id), "Decline"), /already been approved by local/i);
  assert.match(await send(`/runs/${id}/rewind?to=fix`, () => daemon.step(id, {}), "Rewind"), /moved on since this page/i);
  const finish = async () => [await daemon.step(id, {}), await daemon.step(id, {})];
  assert.match(await send(`/runs/${id}/stop`, finish, "Stop the run"), /is completed/);
  assert.equal(page.url(), `${daemon.url}/runs/${id}`);

  daemon.commit("Shorten", { "workflows/checks.json": workflow([ask("lint", "shipped")]) });
  const push = () => daemon.commit("Add a readme", { "README.md": "Hello." });
  assert.match(await send("/rollback?target=checks@1.0.0", push, "Roll back"), /someone has pushed/i);
  assert.equal(await page.getByLabel("Reason").inputValue(), MARKUP);
});

test("no action goes beyond what its page showed, and each says what it did", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const [admin] = [["root", "admin"], ["a", "run"], ["b", "run"]].map(([name, scope]) => daemon.flowpin("token", "create", name, "--scope", scope));
  await page.setExtraHTTPHeaders({ authorization: `Bearer ${admin}` });
  const send = async (path, meanwhile, button, reason) => {
    await open(path);
    if (reason) await page.getByLabel("Reason").fill(reason);
    await meanwhile();
    await press(page, button);
    if (reason) assert.equal(await page.getByLabel("What you wrote").inputValue(), reason);
    return page.locator(".news, [role=alert]").innerText();
  };
  const id = await daemon.begin("repair", admin);
  const [run, long] = [`/runs/${id}`, "word ".repeat(2500)];
  assert.match(await send(`${run}/stop`, () => daemon.step(id, {}, admin), "Stop the run", "Mine"), /moved on.*at fix/);
  assert.match(await send(`${run}/assign`, () => daemon.flowpin("runs", "assign", id, "--to", "b"), "Hand over"), /belongs to b/);
  assert.match(await send(`${run}/stop`, () => {}, "Stop the run", long), /10,?000/);
  const stopFirst = () => daemon.fetch("/api/cancel", { token: admin, method: "POST", body: JSON.stringify({ id, reason: "First" }) });
  assert.match(await send(`${run}/stop`, stopFirst, "Stop the run", "Second"), /stopped/);

  await daemon.begin("repair", admin);
  assert.equal(await send("/stop-idle?idle=0s", () => daemon.begin("repair", admin), "Stop the runs"), "You have stopped 1 of 1 listed run.");
  await page.reload();
  assert.equal(await page.locator(".news").count(), 0);

  const edit = (metadata, branch) => daemon.call("manage", { action: "edit", workflowId: "checks", changes: { metadata }, branch }, admin);
  await edit({ name: "Proposed" }, "one");
  const proposal = "/compare?to=proposals/one";
  assert.match(await send(proposal, () => edit({ description: "On main" }), "Accept and deploy"), /main has changed since/);
  assert.match(await send(proposal, () => daemon.flowpin("proposals", "accept", "one"), "Drop"), /has been accepted meanwhile/);
  await edit({ name: "Again" }, "two");
  assert.match(await send("/compare?to=proposals/two", () => daemon.commit("Elsewhere", { "README.md": "x" }), "Accept and deploy"), /two has been accepted/);
});

test("a decline that is sent after the sign-in has ended keeps its reason, and leads back", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const token = daemon.flowpin("token", "create", "root", "--scope", "admin");
  const signIn = async () => [await page.getByLabel("Token").fill(token), await press(page, "Sign in")];
  await open(`/runs/${await locked(daemon, token)}/approve`);
  await signIn();
  await page.getByLabel("Reason").fill(MARKUP);
  await page.context().clearCookies();
  await press(page, "Decline");
  assert.equal(await page.getByLabel("What you wrote").inputValue(), MARKUP);
  await follow(page, "Sign in");
  await signIn();
  await page.getByRole("button", { name: "Decline" }).waitFor();
});

test("pages show what was asked for: a version's figures, cases in their order, and no picture of a broken file", async (t) => {
  const { daemon, page, open } = await setUp(t);
  await daemon.begin("checks");
  const cases = ["second", "first"].map((output) => ({ when: `said == '${output}'`, output }));
  const branching = { ...ask("lint"), cases, connections: { success: "shipped", first: "shipped", second: "shipped" } };
  daemon.commit("Branch", { "workflows/checks.json": workflow([branching], { version: "3.0.0" }) });
  await open("/stats/checks?version=3.0.0");
  await page.getByText("no runs of 3.0.0").waitFor();
  await open("/runs?workflow=checks&version=1.0.0&mark=open at lint");
  assert.ok((await page.locator("h1").boundingBox()).height < 40);

  await follow(page, "Workflows");
  await page.getByLabel("Name or description").fill("CHECK");
  await press(page, "Filter");
  assert.deepEqual(await texts(page, ".rows .name"), ["checks"]);
  await follow(page, "checks");
  assert.match(await page.locator("#node-lint").textContent(), /second →[^]*first →[^]*success →/);

  daemon.commit("Break", { "workflows/checks.json": "{" });
  await open("/compare?from=main~1&to=main");
  assert.equal(await page.locator("svg .removed").count(), 0);
});

test("the variables come by scope with what was set first, and a subgraph can be opened", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const id = await locked(daemon);
  daemon.flowpin("approve", id);
  await daemon.step(id, {});
  await daemon.step(id, { said: "no warnings" });
  await open(`/runs/${id}`);
  await page.locator(".variables > summary").click();
  const shown = await page.locator("#variables").innerText();
  assert.match(shown, /^Set in the subgraph checks[^]*no warnings[^]*Set in repair[^]*the cause[^]*Defaults of repair/);
  assert.doesNotMatch(shown, /A long default/);

  await follow(page, "subgraph checks");
  await node(page, "smoke").and(page.locator(".current")).waitFor();
  await node(page, "lint").click();
  assert.match(await page.locator(".deed.selected").innerText(), /no warnings/);
  await daemon.step(id, {});
  await page.locator(".banner.is-completed").waitFor();
  assert.equal(await node(page, "smoke").count(), 1, "the subgraph stays open while the run moves");
});

test("a node selects its own answer, and the heading says how the run ended", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const id = await locked(daemon);
  await open(`/runs/${id}`);
  await node(page, "fix").click();
  const selected = (await texts(page, ".timeline .selected")).join();
  assert.match(selected, /Do fix[^]*DROP TABLE/);
  assert.doesNotMatch(selected, /the cause/);

  daemon.flowpin("runs", "cancel", id, "--reason", "Wrong database");
  await page.locator("#standing .is-stopped", { hasText: /Stopped by local at gate[^]*Wrong database/ }).waitFor();
  await follow(page, "Rewind to fix");
  await press(page, "Rewind");
  assert.equal(await page.locator(".timeline > .undone").count(), 2);
  assert.match(await daemon.step(id, {}), /has rewound this run[^]*Do fix/);
  await daemon.step(id, { said: "a safer plan" });
  const [, lock] = daemon.flowpin("runs", "show", id).match(/--lock (\w+)/) ?? [];
  daemon.flowpin("approve", id, "--lock", lock);
  for (let step = 0; step < 3; step++) await daemon.step(id, {});
  await page.locator("#standing .is-completed", { hasText: /Completed at shipped[^]*a safer plan/ }).waitFor();
});

test("on a phone the newest entry comes first", async (t) => {
  const { daemon, page, open } = await setUp(t, PHONE);
  await open(`/runs/${await locked(daemon)}`);
  const tops = await page.locator(".timeline > li, .viewer").evaluateAll((all) => all.map((it) => it.getBoundingClientRect().top));
  const [graph, ...entries] = tops;
  assert.deepEqual(entries, entries.toSorted((a, b) => b - a));
  assert.ok(entries.at(-1) < PHONE.viewport.height && entries[0] < graph);
});

test("runs are found, handed over and stopped when idle, and the audit page says so", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const [admin] = [["root", "admin"], ["relief", "run"]].map(([name, scope]) => daemon.flowpin("token", "create", name, "--scope", scope));
  await page.setExtraHTTPHeaders({ authorization: `Bearer ${admin}` });
  const id = await locked(daemon, admin, `Ремонт ${MARKUP}`);
  await daemon.begin("repair", admin, "Another");
  for (const text of ["рЕМОНТ", id.slice(-8).toUpperCase()]) {
    await open("/runs");
    await page.getByLabel("Title, label or id").fill(text);
    await press(page, "Filter");
    await assertInert(page.locator(".rows > li"));
  }
  await follow(page, "repair");
  await follow(page, "Hand over");
  await press(page, "Hand over");
  assert.match(await page.locator("#standing").innerText(), /owned by relief/);

  await open("/runs?idle=0s");
  await follow(page, "Stop these runs");
  await page.getByLabel("Reason").fill(MARKUP);
  await press(page, "Stop the runs");
  assert.equal(await page.locator(".rows .is-stopped").count(), 1, "a run that waits for a person is spared");
  await follow(page, "Audit");
  assert.deepEqual(await texts(page, ".rows .tag"), ["stopped", "assigned", "token-created", "token-created"]);
  await assertInert(page.locator(".rows"));
});

test("an approver sees what was checked, and a decided lock's link claims nothing about the run", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const check = { id: "tests", type: "command", run: ["sh", "-c", 'echo "$0"; test -e fixed', "{{said}}"], connections: { passed: "polish", failed: "fix" } };
  const gate = { id: "gate", type: "lock", reason: "Ship it", connections: { unlocked: "after" } };
  daemon.commit("Check it", { "workflows/ship.json": workflow([ask("fix", "tests"), check, ask("polish", "gate"), gate, ask("after", "shipped")]) });
  const id = await daemon.begin("ship");
  const fixAndCheck = async (said) => {
    const [, url] = (await daemon.step(id, { said })).match(/flowpin exec (\S+)/);
    return daemon.flowpinInBackground("exec", url, "--", ...check.run.with(-1, said));
  };
  await fixAndCheck("too early");
  daemon.commit("Fix it", { fixed: "" });
  await fixAndCheck(MARKUP);
  await daemon.step(id, {});

  await open(`/runs/${id}/approve`);
  const evidence = page.locator("#evidence");
  assert.match(await evidence.innerText(), /passed tests exit code 0[^]*\$ sh -c[^]*The agent chose[^]*had not passed 1 time before · the agent has taken 1 step since/);
  await evidence.getByText("Output").click();
  await assertInert(evidence.locator("details pre"));
  assert.doesNotMatch(await evidence.innerText(), /too early/);

  const lock = await page.locator("[name=lock]").inputValue();
  await press(page, "Approve");
  daemon.flowpin("runs", "cancel", id);
  await open(`/runs/${id}/approve?lock=${lock}`);
  assert.equal(await page.locator("main").innerText(), "You have approved this\n\nSee the run");

  await open(`/runs/${await locked(daemon)}/approve`);
  assert.match(await evidence.innerText(), /the agent's word/);
});

test("evidence tells two calls of one subgraph apart, outlasts a long history, and says when it is from another version", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const check = { id: "tests", type: "command", run: ["test", "-e", "fixed"], connections: { passed: "shipped", failed: "shipped" } };
  const call = (id, next) => ({ id, type: "subgraph", graphId: "check", inputMapping: {}, outputMapping: {}, connections: { success: next } });
  const ship = (directive) => workflow([call("client", "server"), call("server", "polish"), { ...ask("polish", "gate"), directive }, { id: "gate", type: "lock", reason: "Ship it", connections: { unlocked: "shipped" } }]);
  const inner = workflow([check]);
  delete inner.nodes.at(-1).finalOutput;
  daemon.commit("Check twice", { "workflows/check.json": inner, "workflows/ship.json": ship("Polish.") });
  const id = await daemon.begin("ship");
  const runCheck = async (executionId = id) => {
    const [, url] = (await daemon.call("session", { action: "current_step", executionId })).match(/flowpin exec (\S+)/);
    return daemon.flowpinInBackground("exec", url, "--", ...check.run);
  };
  await runCheck();
  daemon.commit("Fix it", { fixed: "", "workflows/ship.json": ship("Polish it.") });
  await runCheck();
  for (let count = 0; count < 1010; count++) await daemon.call("session", { action: "update-task-title", executionId: id, taskTitle: `Title ${count}` });
  daemon.flowpin("runs", "migrate", id);
  await daemon.call("session", { action: "current_step", executionId: id });
  assert.match(await daemon.step(id, {}), /Ship it/);

  await open(`/runs/${id}/approve`);
  assert.deepEqual(await texts(page, "#evidence li > p:first-child"), ["passed server › check/tests exit code 0", "failed client › check/tests exit code 1"]);
  assert.match(await page.locator("#evidence li").first().innerText(), /on 1.0.0, before the run was moved/);

  await runCheck(await daemon.begin("check"));
  await open("/stats/check");
  assert.deepEqual((await texts(page, "svg .label[data-from=tests]")).sort(), ["failed · at most 1", "passed · at most 1"]);
});
