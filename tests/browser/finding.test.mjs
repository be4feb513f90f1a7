// Finding things: a run, a phrase, a variable among long ones, and one's way in a large graph.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Daemon } from "./harness.mjs";
import { MARKUP, PHONE, assertInert, follow, node, press, sharedBrowser, texts } from "./pages.mjs";

const metadata = { name: "Sample", version: "1.0.0", description: "A sample" };
const inputSchema = { type: "object", properties: { topic: { type: "string" }, files: { type: "array" }, verdict: { type: "string" } } };
const ask = (id, next, more) => ({ id, type: "agent-directive", directive: `Do ${id}.`, inputSchema, connections: { success: next }, ...more });
const between = (...nodes) => [{ id: "start", type: "start", connections: { default: nodes[0].id } }, ...nodes, { id: "end", type: "end" }];

const SURVEY = {
  metadata,
  systemReminder: "Never guess at a number.",
  progress: { title: "Survey of {{pick.topic}}", nodes: [{ id: "all", label: "All" }] },
  nodes: between(
    ask("greet", "pick"),
    ask("pick", "read", { directive: "Pick. {{playbook:outer}}", connectionLabels: { success: "once a topic is settled with everyone concerned" } }),
    ask("read", "again"),
    ask("again", "gate"),
    { id: "gate", type: "lock", reason: "Publish it", connections: { unlocked: "end" } },
  ),
};
const LONG = { files: Array.from({ length: 400 }, (_, number) => ({ path: `src/${number}.rs`, lines: number })), verdict: "unsafe" };

const openPage = sharedBrowser();

function setUp(t, options) {
  const daemon = new Daemon();
  const playbooks = { "playbooks/outer.md": "{{playbook:inner}}", "playbooks/inner.md": `Count the albatrosses. ${MARKUP}` };
  daemon.commit("Add the survey", { "workflows/survey.json": SURVEY, ...playbooks });
  return openPage(t, daemon, options);
}

async function runOf(daemon, answers, token) {
  const id = await daemon.begin("survey", token);
  for (const answer of [{ verdict: "hello" }, ...answers]) await daemon.step(id, answer, token);
  return id;
}

test("a run is found by its progress title, and every filter takes any letter case", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const [admin, agent] = [["root", "admin"], ["Agent", "run"]].map(([name, scope]) => daemon.flowpin("token", "create", name, "--scope", scope));
  await page.setExtraHTTPHeaders({ authorization: `Bearer ${admin}` });
  await runOf(daemon, [{ topic: "Puffins" }], agent);
  await runOf(daemon, [{ topic: "Terns" }], agent);
  daemon.flowpin("token", "revoke", "Agent");

  await open("/runs?search=OF PUFFINS&workflow=SURVEY@1.0.0&owner=aGENT&status=Running");
  assert.deepEqual(await texts(page, ".rows .clamp:not(.faint)"), ["Survey of Puffins"]);
  assert.equal(await page.getByLabel("Owner").inputValue(), "Agent");
});

test("Find reads included playbooks, the reminder and the labels of edges", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const find = async (text) => {
    await page.getByLabel("Find").fill(text);
    await page.keyboard.press("Enter");
    return [await texts(page, ".sheet:visible h2"), await page.locator("svg .node.match").evaluateAll((all) => all.map((it) => it.dataset.node))];
  };
  await open("/workflows/survey");
  assert.deepEqual(await find("albatross"), [["inner"], ["pick"]]);
  await assertInert(page.locator(".sheet:visible"));
  assert.deepEqual(await find("guess at"), [["System reminder"], []]);
  assert.deepEqual(await find("everyone concerned"), [["pick"], ["pick"]]);
  await open(`/runs/${await runOf(daemon, [])}`);
  assert.deepEqual(await find("once a topic"), [[], ["pick"]]);
});

test("on a phone, a long list is folded and hides nothing after it", async (t) => {
  const { daemon, page, open } = await setUp(t, PHONE);
  await open(`/runs/${await runOf(daemon, [{}, {}, LONG])}/approve`);
  assert.ok(await page.getByText("unsafe").isVisible());
  assert.ok((await page.locator("main").boundingBox()).height < 2 * PHONE.viewport.height);
  await page.getByText("more lines").click();
  assert.ok(await page.getByText("src/399.rs").isVisible());
});

test("the variables stay as they were scrolled and opened, and cover nothing", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const id = await runOf(daemon, [LONG]);
  await open(`/runs/${id}`);
  await page.locator(".variables > summary").click();
  assert.match(await page.locator("#variables").innerText(), /pick › verdict\s+unsafe/);
  const [panel, timeline] = await Promise.all([".variables", "#side"].map((it) => page.locator(it).boundingBox()));
  assert.ok(panel.y + panel.height <= timeline.y + 1);

  await page.locator("#variables .fold > summary").first().click();
  await page.locator("#variables").evaluate((it) => it.scrollTo(0, 2000));
  await daemon.step(id, { topic: "Gannets" });
  await page.locator("#variables", { hasText: "Gannets" }).waitFor();
  assert.ok((await page.locator("#variables").evaluate((it) => it.scrollTop)) >= 2000);
  assert.ok(await page.locator("#side").evaluate((it) => it.scrollHeight - it.scrollTop - it.clientHeight < 40), "the timeline still follows the run");
});

test("on a phone, proposals come before the lists, and Close stays in reach", async (t) => {
  const { daemon, page, open } = await setUp(t, PHONE);
  const changes = { updateNodes: [{ nodeId: "read", changes: { directive: "Read on.\n".repeat(200) } }] };
  await daemon.call("manage", { action: "edit", workflowId: "survey", changes, branch: "longer" });
  await open("/");
  const [proposals, workflows] = await Promise.all(["#proposals", "#workflows"].map((it) => page.locator(it).boundingBox()));
  assert.ok(proposals.y < workflows.y);

  await open("/workflows/survey@proposals/longer#node-read");
  await page.locator("#node-read").evaluate((it) => it.scrollTo(0, 2000));
  const [sheet, close] = await Promise.all(["#node-read", "#node-read [data-close]"].map((it) => page.locator(it).boundingBox()));
  assert.ok(close.y >= sheet.y);
});

test("a large graph has a map and a list of its nodes, and a small one neither", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const steps = Array.from({ length: 273 }, (_, at) => ask(`step-${at}`, at === 272 ? "end" : `step-${at + 1}`, { progressNodeId: at < 100 ? "early" : "late" }));
  const progress = { nodes: ["early", "late"].map((id) => ({ id, label: `The ${id} part` })) };
  daemon.commit("Add a long one", { "workflows/long.json": { metadata, progress, nodes: between(...steps) } });
  const isInView = async (id) => {
    const [outer, inner] = await Promise.all([page.locator(".viewport"), node(page, id)].map((it) => it.boundingBox()));
    return inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height;
  };

  await open("/workflows/long");
  assert.equal(await page.locator("optgroup[label='The late part'] option").first().textContent(), "step-100");
  await page.getByLabel("Go to").selectOption("step-200");
  assert.deepEqual([await texts(page, ".sheet:visible h2"), await isInView("step-200")], [["step-200"], true]);
  const map = await page.locator(".map").boundingBox();
  await page.mouse.click(map.x + map.width / 2, map.y + map.height - 2);
  assert.ok(await isInView("end"));
  await page.getByLabel("Find").fill("step-150");
  assert.equal(await page.locator(".map .of-match").count(), 1);
  await press(page, "Reset");
  assert.ok(await isInView("start"));

  await follow(page, "Workflows");
  await follow(page, "survey");
  assert.deepEqual([await page.locator(".map").count(), await page.getByLabel("Go to").isVisible()], [0, false]);
});
