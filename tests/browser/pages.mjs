// Opening the console's pages, and finding things on them.

import assert from "node:assert/strict";
import { after, before } from "node:test";
import { launch } from "./harness.mjs";

/** If any page takes this for markup, it has an element of the class `injected`. */
export const MARKUP = `"><img class="injected" src="x" onerror="alert(1)"><script class="injected">alert(1)</script>`;

export const PHONE = { viewport: { width: 375, height: 700 } };

/** Keeps one browser for a file's tests. Gives a function that starts a daemon, with a page that fails the test on any fault. */
export function sharedBrowser() {
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser?.close());
  return async (t, daemon, options) => {
    const context = await browser.newContext(options);
    const faults = [];
    t.after(async () => {
      await context.close();
      await daemon.stop();
      assert.deepEqual(faults, []);
    });
    await daemon.start();
    const page = await context.newPage();
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(daemon.publicUrl ?? daemon.url) || faults.push(request.url()));
    return { daemon, page, open: (path) => page.goto(daemon.url + path) };
  };
}

export async function assertInert(place) {
  assert.ok((await place.textContent()).includes(MARKUP), "the markup is shown as text");
  assert.equal(await place.page().locator(".injected").count(), 0);
}

export const node = (page, id) => page.locator(`svg [data-node="${id}"]`);
export const texts = (page, selector) => page.locator(selector).allTextContents();
export const follow = (page, name) => page.getByRole("link", { name }).first().click();
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** Sends the page's form twice at once, and gives where each answer leads. */
export async function doubleTap(page, daemon) {
  const form = page.locator("main form");
  const fields = await form.evaluate((it) => [...new FormData(it)].map(([name, value]) => [name, String(value)]));
  const action = await form.evaluate((it) => it.action);
  const cookie = (await page.context().cookies()).map(({ name, value }) => `${name}=${value}`).join("; ");
  const send = () => daemon.fetch(action.slice(daemon.url.length), { method: "POST", headers: { cookie }, body: new URLSearchParams(fields) });
  return (await Promise.all([send(), send()])).map((response) => response.headers.get("location") ?? response.status);
}
