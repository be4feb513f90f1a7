// What the pages gain from a script: a graph to pan, zoom and search, pages that update, and relative times.
// Every page can be read, and every action taken, without it.

import { findIn, highlight, patternOf, reveal } from "./find.js";
import { GraphMap } from "./map.js";

const POLL_MS = 1500;
const REFRESH_MS = 3000;
const ZOOM_STEP = 1.25;
const LARGEST_ZOOM = 2.5;
/** Below this, the text on a node is too small to read. */
const READABLE_ZOOM = 0.8;
/** A press that moves further than this many pixels is a drag, not a click. */
const DRAG_PIXELS = 4;

/**
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T[]}
 */
function all(root, selector, type) {
  return [...root.querySelectorAll(selector)].flatMap((element) => (element instanceof type ? [element] : []));
}

/**
 * The element that the templates are known to have there.
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function one(root, selector, type) {
  const element = root.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${selector}`);
}

/**
 * What an address can name after its `#`: `node-<id>`, `variable-<name>`, `playbook-<name>` or `system-reminder`.
 * @typedef {string} Place
 */

/** A graph in a box that scrolls, which gives panning by wheel, touch and arrow keys for free. */
class Viewer {
  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    this.port = one(root, ".viewport", HTMLElement);
    this.search = one(root, "input", HTMLInputElement);
    this.svg = one(root, "svg", SVGSVGElement);
    this.scale = 1;
    /** What the page writes before the ids of this graph's nodes, where it is a subgraph. */
    this.prefix = root.dataset.prefix ?? "";
    /** @type {Place | undefined} */
    this.selected = undefined;
    /** @type {Range[]} */
    this.found = [];
    this.map = new GraphMap(this.port, one(root, "select", HTMLSelectElement), (id) => this.goTo(`node-${id}`));
    this.map.show(this.svg);
    this.listenToPointer();
    this.listenToControls();
    this.reset();
    this.followLink();
  }

  get nodes() {
    return all(this.svg, ".node", SVGElement);
  }

  /** The node that the page is about: where a run stands, the first change, or else the start. */
  get home() {
    return this.node(this.port.dataset.focus) ?? this.svg.querySelector(".node.start") ?? this.nodes[0];
  }

  /** @param {string | undefined} id */
  node(id) {
    return this.nodes.find((node) => node.dataset.node === id);
  }

  /** @param {Place | undefined} place */
  nodeAt(place) {
    return this.nodes.find((node) => placeOf(node) === place);
  }

  /** What the page says about each place. */
  get sheets() {
    /** @type {Map<Place, HTMLElement[]>} */
    const sheets = new Map();
    for (const element of all(document, "[data-about], .sheet.shared", HTMLElement)) {
      const about = element.dataset.about;
      if (about !== undefined && !about.startsWith(this.prefix)) continue;
      const place = about === undefined ? element.id : `node-${about.slice(this.prefix.length)}`;
      sheets.set(place, [...(sheets.get(place) ?? []), element]);
    }
    return sheets;
  }

  /** Zooms, keeping the point under `anchor` where it is. */
  zoom(/** @type {number} */ scale, anchor = centre(this.port)) {
    const { width, height } = this.svg.viewBox.baseVal;
    const before = this.svg.getBoundingClientRect();
    const [across, down] = [(anchor.x - before.left) / before.width, (anchor.y - before.top) / before.height];
    const whole = Math.min(this.port.clientWidth / width, this.port.clientHeight / height, 1);
    this.scale = Math.min(Math.max(scale, whole), LARGEST_ZOOM);
    this.resize();
    const after = this.svg.getBoundingClientRect();
    this.port.scrollBy(after.left + across * after.width - anchor.x, after.top + down * after.height - anchor.y);
    this.map.follow();
  }

  resize() {
    const { width, height } = this.svg.viewBox.baseVal;
    this.svg.setAttribute("width", String(Math.floor(width * this.scale)));
    this.svg.setAttribute("height", String(Math.floor(height * this.scale)));
  }

  reset() {
    this.zoom(Math.min(Math.max(this.port.clientWidth / this.svg.viewBox.baseVal.width, READABLE_ZOOM), 1));
    if (this.home) this.centreOn(this.home);
  }

  /** @param {Element} node */
  centreOn(node) {
    const [from, to] = [centre(this.port), centre(node)];
    this.port.scrollBy(to.x - from.x, to.y - from.y);
  }

  /** @param {Element} node */
  shows(node) {
    const [outer, inner] = [this.port.getBoundingClientRect(), node.getBoundingClientRect()];
    return inner.left >= outer.left && inner.right <= outer.right && inner.top >= outer.top && inner.bottom <= outer.bottom;
  }

  /** Selects a place, as a step that the browser's Back button takes back. */
  goTo(/** @type {Place | undefined} */ place) {
    const address = location.pathname + location.search + (place === undefined ? "" : `#${encodeURIComponent(place)}`);
    if (place !== this.selected) history.pushState(null, "", address);
    return this.select(place);
  }

  /** Marks a node and what the page says about it, and brings both into view. */
  select(/** @type {Place | undefined} */ place) {
    this.selected = place;
    const node = this.nodeAt(place);
    const about = this.sheets.get(place ?? "") ?? [];
    for (const element of document.querySelectorAll(".selected")) element.classList.remove("selected");
    for (const element of [node, ...about]) element?.classList.add("selected");
    this.map.list.value = node?.dataset.node ?? "";
    if (node && (this.scale < READABLE_ZOOM || !this.shows(node))) {
      this.zoom(Math.max(this.scale, READABLE_ZOOM));
      this.centreOn(node);
    }
    const last = about.at(-1);
    last?.scrollIntoView({ block: last.matches(".sheet") ? "start" : "nearest" });
    const passage = this.found.find((range) => about.some((element) => element.contains(range.startContainer)));
    if (passage) reveal(passage);
    // On a phone, a sheet lies over the lower part of the page.
    if (node && last && getComputedStyle(last).position === "fixed") {
      window.scrollBy(0, Math.max(0, centre(node).y - last.getBoundingClientRect().top * 0.7));
    }
    return last;
  }

  close() {
    const node = this.nodeAt(this.selected);
    this.goTo(undefined);
    node?.focus({ preventScroll: true });
  }

  followLink() {
    const place = linkedPlace(location.hash);
    if (place !== this.selected) this.select(place);
  }

  /** Marks the places whose name or text holds the search, and gives them, those that match by name first. */
  match() {
    const pattern = patternOf(this.search.value);
    const holds = (/** @type {string | undefined} */ text) => pattern !== undefined && text !== undefined && text.search(pattern) >= 0;
    const passages = [...this.sheets].map(([place, elements]) => ({ place, ranges: pattern ? elements.flatMap((it) => findIn(it, pattern)) : [] }));
    const words = (/** @type {Element} */ node) => all(node, "text.detail", Element).map((line) => line.textContent).join(" ");
    const nodes = this.nodes;
    const places = new Set([
      ...nodes.filter((node) => holds(node.dataset.node)).map(placeOf),
      ...passages.filter((it) => it.ranges.length > 0).map((it) => it.place),
      ...nodes.filter((node) => holds(words(node))).map(placeOf),
      ...all(this.svg, ".label", SVGElement).filter((label) => holds(label.textContent ?? "")).map((label) => `node-${label.dataset.from}`),
    ]);
    // The text of a variable or a playbook is read at the nodes that print it.
    const shared = all(document, ".sheet.shared", HTMLElement).filter((sheet) => places.has(sheet.id));
    const printers = new Set(shared.flatMap((sheet) => all(sheet, "a", HTMLAnchorElement).map((link) => linkedPlace(link.hash))));
    for (const node of nodes) node.classList.toggle("match", places.has(placeOf(node)) || printers.has(placeOf(node)));
    this.map.show(this.svg);
    this.found = passages.flatMap((it) => it.ranges);
    highlight(this.found);
    this.port.classList.toggle("searching", pattern !== undefined);
    one(this.root, "output", HTMLOutputElement).value = pattern ? `${places.size} found` : "";
    return [...places];
  }

  /** Swaps in a newer picture. The view follows the run only for a reader who was looking at where it stood. */
  update(/** @type {HTMLElement} */ port) {
    const following = this.home && this.shows(this.home);
    const focused = this.nodes.find((node) => node === document.activeElement)?.dataset.node;
    const { scrollLeft, scrollTop } = this.port;
    this.svg = one(port, "svg", SVGSVGElement);
    this.resize();
    this.port.replaceChildren(this.svg);
    this.port.dataset.focus = port.dataset.focus;
    this.port.scrollTo(scrollLeft, scrollTop);
    this.nodeAt(this.selected)?.classList.add("selected");
    this.node(focused)?.focus({ preventScroll: true });
    this.match();
    if (following && this.home && !this.shows(this.home)) this.centreOn(this.home);
  }

  listenToPointer() {
    let dragged = 0;
    this.port.addEventListener("pointerdown", () => (dragged = 0));
    this.port.addEventListener("dragstart", (event) => event.preventDefault());
    this.port.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "mouse" || event.buttons !== 1) return;
      dragged += Math.hypot(event.movementX, event.movementY);
      // Once the pointer is captured, its click goes to the box and selects no node.
      if (dragged > DRAG_PIXELS) this.port.setPointerCapture(event.pointerId);
      this.port.scrollBy(-event.movementX, -event.movementY);
    });

    // A pinch on a trackpad arrives as a wheel with the control key.
    const wheel = (/** @type {WheelEvent} */ event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(this.scale * Math.exp(-Math.max(-25, Math.min(event.deltaY, 25)) / 100), event);
    };
    this.port.addEventListener("wheel", wheel, { passive: false });

    let spread = 0;
    const pinch = (/** @type {TouchEvent} */ { type, touches: [a, b] }) => {
      const before = type === "touchmove" ? spread : 0;
      spread = a && b ? Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) : 0;
      if (!a || !b || !before) return;
      this.zoom((this.scale * spread) / before, { x: (a.clientX + b.clientX) / 2, y: (a.clientY + b.clientY) / 2 });
    };
    this.port.addEventListener("touchstart", pinch, { passive: true });
    this.port.addEventListener("touchmove", pinch, { passive: true });
  }

  listenToControls() {
    /** @type {Record<string, () => void>} */
    const tools = {
      in: () => this.zoom(this.scale * ZOOM_STEP),
      out: () => this.zoom(this.scale / ZOOM_STEP),
      fit: () => this.zoom(0),
      reset: () => this.reset(),
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const keys = {
      "+": tools.in,
      "=": tools.in,
      "-": tools.out,
      f: tools.fit,
      0: tools.reset,
      "/": () => this.search.select(),
      Escape: () => this.close(),
    };
    for (const button of all(this.root, "[data-tool]", HTMLElement)) {
      button.addEventListener("click", () => tools[button.dataset.tool ?? ""]?.());
    }
    document.addEventListener("keydown", (event) => {
      const action = keys[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey || isField(event.target)) return;
      event.preventDefault();
      action();
    });

    window.addEventListener("hashchange", () => this.followLink());
    document.addEventListener("click", (event) => {
      const link = event.target instanceof Element ? event.target.closest("a") : null;
      const place = linkedPlace(link?.getAttribute("href") ?? "");
      if (event.ctrlKey || event.metaKey || (place === undefined && !link?.hasAttribute("data-close"))) return;
      event.preventDefault();
      if (place === undefined) this.close();
      else this.goTo(place)?.focus({ preventScroll: true });
    });

    this.search.addEventListener("input", () => {
      const first = this.nodeAt(this.match()[0]);
      if (first) this.centreOn(first);
    });
    this.search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      const places = this.match();
      const at = places.indexOf(this.selected ?? "");
      if (places.length > 0) this.goTo(places.at(event.shiftKey ? Math.max(at, 0) - 1 : (at + 1) % places.length));
    });
  }
}

/** Whether keys are meant for it. */
function isField(/** @type {EventTarget | null} */ target) {
  return target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
}

/** @param {Element} element */
function centre(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return { x: left + width / 2, y: top + height / 2 };
}

/** @param {SVGElement} node */
function placeOf(node) {
  return `node-${node.dataset.node}`;
}

/** The place that the end of an address names. */
function linkedPlace(/** @type {string} */ fragment) {
  try {
    return /^#(node|variable|playbook|system)-/.test(fragment) ? decodeURIComponent(fragment.slice(1)) : undefined;
  } catch {
    return undefined;
  }
}

/** Puts a region in the place of its old self, with what the reader has opened, scrolled to or focused still so. */
function swap(/** @type {HTMLElement} */ region) {
  const old = document.getElementById(region.id);
  for (const details of all(region, "details[id]", HTMLDetailsElement)) {
    details.open = document.getElementById(details.id)?.hasAttribute("open") ?? false;
  }
  if (!old || old.isEqualNode(region)) return;
  const focused = old.contains(document.activeElement) ? document.activeElement?.getAttribute("href") : undefined;
  const { scrollTop } = old;
  old.replaceWith(region);
  region.scrollTop = scrollTop;
  all(region, "a", HTMLElement).find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

/** Keeps the whole page current. While the daemon doesn't answer, it says how old the page is. */
async function refresh() {
  const notice = Object.assign(document.createElement("p"), { className: "banner is-error", role: "status" });
  let loaded = new Date();
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden) continue;
    const response = await fetch(location.href).catch(() => undefined);
    const html = response?.ok ? await response.text().catch(() => undefined) : undefined;
    if (html === undefined) {
      notice.textContent = `This page is as it was at ${loaded.toLocaleTimeString()}, and can't be updated just now.`;
      one(document, "main", HTMLElement).prepend(notice);
      continue;
    }
    const page = new DOMParser().parseFromString(html, "text/html");
    showTimes(page);
    swap(one(page, "main", HTMLElement));
    loaded = new Date();
  }
}

/**
 * Polls a run until it ends. Entries are only ever appended, so what the reader has opened or scrolled to stays.
 * @param {HTMLElement} timeline
 * @param {Viewer | undefined} viewer
 */
async function watch(timeline, viewer) {
  const side = one(document, "#side", HTMLElement);
  const connection = one(document, "#connection", HTMLElement);
  let { end, total, status } = timeline.dataset;
  // A page of earlier entries stays as it is, while the heading and the graph move on.
  const appends = end === total;
  if (appends && !location.hash) side.scrollTop = side.scrollHeight;
  // The variables take their room from the top of the timeline, so that its end stays in view.
  let height = side.clientHeight;
  new ResizeObserver(() => {
    side.scrollTop += Math.max(0, height - side.clientHeight);
    height = side.clientHeight;
  }).observe(side);

  /** @param {Document} page */
  function update(page) {
    const fresh = one(page, "#timeline", HTMLElement);
    const atBottom = side.scrollHeight - side.scrollTop - side.clientHeight < 40;
    ({ end, total, status } = fresh.dataset);
    document.title = page.title;
    showTimes(page);
    // A rewind also changes the entries before it.
    if (appends && fresh.querySelector(".is-rewound")) location.reload();
    for (const region of all(page, "[data-live]", HTMLElement)) swap(region);
    for (const port of all(page, ".viewport", HTMLElement)) viewer?.update(port);
    if (appends) timeline.append(...fresh.children);
    if (appends && atBottom) side.scrollTop = side.scrollHeight;
  }

  while (status === "running" || (appends && end !== total)) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (document.hidden) continue;
    const seen = appends ? end : total;
    const query = new URLSearchParams(location.search);
    for (const name of ["from", "seen"]) query.set(name, seen ?? "0");
    const response = await fetch(`${location.pathname}?${query}`).catch(() => undefined);
    const html = response?.ok ? await response.text().catch(() => undefined) : undefined;
    const refused = response !== undefined && response.status >= 400 && response.status < 500;
    connection.hidden = html !== undefined;
    connection.textContent = refused ? "This page no longer updates. Reload it." : "The daemon isn't answering. Trying again…";
    if (refused) return;
    if (html) update(new DOMParser().parseFromString(html, "text/html"));
  }
}

/** @param {ParentNode} root */
function showTimes(root) {
  const relative = new Intl.RelativeTimeFormat("en");
  for (const time of all(root, "time", HTMLTimeElement)) {
    const date = new Date(time.dateTime);
    const minutes = Math.floor((Date.now() - date.getTime()) / 60_000);
    let text = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    if (minutes < 24 * 60) text = relative.format(-Math.floor(minutes / 60), "hour");
    if (minutes < 60) text = relative.format(-minutes, "minute");
    if (minutes < 1) text = "just now";
    time.title = date.toLocaleString();
    // A screen reader must not take a ticking clock in the timeline for news.
    time.ariaLive = "off";
    time.textContent = text;
  }
}

showTimes(document);
setInterval(() => showTimes(document), 30_000);
const [viewer] = all(document, ".viewer", HTMLElement).map((root) => new Viewer(root));
for (const timeline of all(document, "#timeline", HTMLElement)) void watch(timeline, viewer);
if (document.querySelector("[data-refreshes]")) void refresh();
