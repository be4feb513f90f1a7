// What the console says of channels, and what it offers for a canary that has halted.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Daemon } from "./harness.mjs";
import { MARKUP, doubleTap, follow, press, sharedBrowser, texts } from "./pages.mjs";
import { job } from "./samples.mjs";

const openPage = sharedBrowser();

/** Production has 1.0.0, and 1.0.1 is deployed. */
function setUp(t) {
  const daemon = new Daemon();
  daemon.commit("Add it", { "workflows/job.json": job("Work."), "channels.toml": 'default = "production"\n[channels.production]\njob = "1.0.0"\n' });
  daemon.commit("Reword it", { "workflows/job.json": job("Work badly.") });
  return openPage(t, daemon);
}

const canary = (daemon) => JSON.parse(daemon.flowpin("status", "--format", "json")).channels[0].workflows[0].canary;

async function runUntilHalted(daemon) {
  while (!canary(daemon).halted) {
    for (let run = 0; run < 10; run++) {
      const task = await daemon.call("start", { workflowId: "job" });
      await daemon.step(task.split(/\s/)[2], { ok: !task.includes("badly") });
    }
  }
}

test("a halted canary shows on every page of its workflow, and is retried, dropped or promoted from there", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const tryIt = async () => [daemon.flowpin("promote", "job@1.0.1", "--to", "production", "--percent", "50"), await runUntilHalted(daemon)];
  await tryIt();
  for (const path of ["/", "/stats/job", "/workflows/job"]) {
    await open(path);
    assert.deepEqual(await texts(page, ".halt :is(h2, .button)"), ["The canary job 1.0.1 has halted in production", "Promote…", "Retry…", "Drop…"], path);
  }

  await follow(page, "Retry");
  assert.match(await page.locator("form").innerText(), /has halted: \d+ of/);
  assert.deepEqual(await doubleTap(page, daemon), ["/", "/"]);
  assert.deepEqual([canary(daemon).halted, canary(daemon).canaryRuns.runs], [null, 0]);
  assert.match(daemon.git("show", "main:channels.toml"), /attempt = 2/);
  await page.reload();
  assert.match(await page.getByRole("alert").innerText(), /retried, dropped or replaced meanwhile/);

  await runUntilHalted(daemon);
  await open("/");
  await follow(page, "Drop");
  await page.getByLabel("Reason").fill(MARKUP);
  daemon.commit("Elsewhere", { "README.md": "x" });
  await press(page, "Commit and deploy");
  assert.match(await page.getByRole("alert").innerText(), /someone has pushed/i);
  await follow(page, "Look again");
  assert.equal(await page.getByLabel("Reason").inputValue(), MARKUP);
  await press(page, "Commit and deploy");
  assert.deepEqual([canary(daemon), await page.locator(".news").innerText()], [null, "Every new run of production now gets job@1.0.0."]);

  await tryIt();
  await open("/");
  await follow(page, "Promote");
  await press(page, "Commit and deploy");
  assert.match(daemon.git("show", "main:channels.toml"), /job = "1.0.1"/);
});

test("rolling a promotion back names the channel's move, and the runs that it leaves behind", async (t) => {
  const { daemon, page, open } = await setUp(t);
  const [before, earlier] = [daemon.git("rev-parse", "main"), await daemon.begin("job")];
  daemon.flowpin("promote", "job@1.0.1", "--to", "production");
  const [promoted, pinned] = [await daemon.begin("job"), await daemon.begin("job@1.0.1")];

  await open(`/rollback?target=${before}`);
  const said = await page.locator("form").innerText();
  assert.match(said, /production gets job at 1.0.0, and had it at 1.0.1/);
  assert.doesNotMatch(said, /None/);
  const listed = await Promise.all([promoted, earlier, pinned].map((id) => page.locator(`form a[href="/runs/${id}"]`).count()));
  assert.deepEqual(listed, [1, 0, 0]);
});

test("a proposal says that a channel holds its version back, before and after it is accepted", async (t) => {
  const { daemon, page, open } = await setUp(t);
  await daemon.call("manage", { action: "edit", workflowId: "job", changes: { metadata: { name: "Task" } }, branch: "one" });
  await open("/compare?to=proposals/one");
  const heldBack = /production keeps job at 1.0.0. Its runs get 1.0.2 only once that is promoted/;
  assert.match(await page.locator(".proposal").innerText(), heldBack);
  await press(page, "Accept and deploy");
  assert.match(await page.locator(".news").innerText(), heldBack);
});
