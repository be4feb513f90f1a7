import assert from "node:assert/strict";
import { test } from "node:test";
import { Daemon } from "./harness.mjs";
import { sharedBrowser, texts } from "./pages.mjs";
import { job } from "./samples.mjs";

const openPage = sharedBrowser();

test("a troubled node leads to the runs that had the trouble", async (t) => {
  const daemon = new Daemon();
  daemon.commit("Add it", { "workflows/job.json": job("Work.") });
  const { page, open } = await openPage(t, daemon);
  await daemon.step(await daemon.begin("job", undefined, "smooth"), { ok: true });
  const rough = await daemon.begin("job", undefined, "rough");
  await daemon.step(rough, { ok: "perhaps" });
  await daemon.step(rough, { ok: false });

  await open("/workflows/job");
  await page.getByRole("link", { name: "Figures" }).click();
  await page.locator(".troubled[href='#node-work']").click();
  await page.locator("#node-work").getByRole("row", { name: "Rejections" }).getByRole("link").click();
  await page.waitForURL("**/runs?*");
  assert.deepEqual(await page.locator(".rows .clamp").allTextContents(), ["rough"]);
});

const callerOf = (graphId) => ({ ...job(), nodes: calling(graphId) });
const calling = (graphId) => [
  { id: "start", type: "start", connections: { default: "call" } },
  { id: "call", type: "subgraph", graphId, inputMapping: {}, outputMapping: {}, connections: { success: "done" } },
  { id: "done", type: "end" },
];

test("trouble deep inside a subgraph shows on the node that calls it, and an author is told whose runs are listed", async (t) => {
  const daemon = new Daemon();
  daemon.commit("Add them", { "workflows/outer.json": callerOf("middle"), "workflows/middle.json": callerOf("job"), "workflows/job.json": job("Work.") });
  const { page, open } = await openPage(t, daemon);
  const [agent, author] = ["run", "author"].map((scope) => daemon.flowpin("token", "create", `${scope}-token`, "--scope", scope));
  const id = await daemon.begin("outer", agent);
  for (const ok of ["perhaps", "maybe", true]) await daemon.step(id, { ok }, agent);

  await page.setExtraHTTPHeaders({ authorization: `Bearer ${author}` });
  await open("/stats/outer");
  assert.equal(await page.locator("[data-node=call] .trouble").textContent(), "! 2");
  await page.locator("[data-node=call]").click();
  assert.deepEqual(await texts(page, ".sheet:visible .inside li"), ["2 rejections at job/work"]);
  await page.getByRole("link", { name: "job/work", exact: true }).click();
  await page.locator(".sheet:visible").getByRole("row", { name: "Rejections" }).getByRole("link").click();
  assert.match(await page.locator(".empty").innerText(), /only your own runs/);
});

test("the chart has each day's outcomes, with the releases", async (t) => {
  const daemon = new Daemon();
  const earlier = new Date(Date.now() - 5 * 86_400_000);
  daemon.env.GIT_COMMITTER_DATE = earlier.toISOString();
  daemon.commit("Add it", { "workflows/job.json": job("Work.") });
  delete daemon.env.GIT_COMMITTER_DATE;
  daemon.commit("Reword it", { "workflows/job.json": job("Work on.") });
  const { page, open } = await openPage(t, daemon);
  for (const [spec, ok] of [["job@1.0.0", true], ["job", true], ["job", false]]) await daemon.step(await daemon.begin(spec), { ok });
  await daemon.begin("job");

  await open("/stats/job");
  assert.deepEqual(await texts(page, ".chart .version"), ["1.0.1", "1.0.0"]);
  assert.ok((await texts(page, "#over-time th")).includes(`${earlier.toISOString().slice(0, 10)} 1.0.0`));
  // Midnight may fall between the runs.
  const rows = await page.locator("#over-time tr:has(td)").evaluateAll((all) => all.map((row) => [...row.querySelectorAll("td")].map((it) => Number(it.textContent))));
  assert.deepEqual(rows.reduce((sums, row) => sums.map((sum, at) => sum + row[at])), [2, 1, 0, 1]);
  assert.equal(await page.locator(".chart rect.key-failed").count(), 1);
});
