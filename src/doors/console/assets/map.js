// Getting about in a graph that is much larger than its box: a small map of all of it, and a list of its nodes.

const SVG = "http://www.w3.org/2000/svg";
/** With fewer nodes, scrolling is as quick. */
const FEWEST_NODES = 25;

/**
 * @param {"svg" | "rect"} name
 * @param {Record<string, string | number>} attributes
 */
function draw(name, attributes) {
  const element = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  return element;
}

/** @param {SVGGraphicsElement} element */
function boxOf(element) {
  const { x, y, width, height } = element.getBBox();
  return { x, y, width, height };
}

export class GraphMap {
  /**
   * @param {HTMLElement} port The box in which the graph scrolls.
   * @param {HTMLSelectElement} list
   * @param {(id: string) => void} goTo
   */
  constructor(port, list, goTo) {
    this.port = port;
    this.list = list;
    this.map = draw("svg", { class: "map", "aria-hidden": "true", preserveAspectRatio: "none" });
    this.frame = draw("rect", { class: "in-view" });
    /** @type {SVGSVGElement | undefined} */
    this.graph = undefined;

    port.addEventListener("scroll", () => this.follow());
    new ResizeObserver(() => this.follow()).observe(port);
    for (const type of /** @type {const} */ (["pointerdown", "pointermove"])) {
      this.map.addEventListener(type, (event) => event instanceof PointerEvent && event.buttons === 1 && this.moveTo(event));
    }
    list.addEventListener("change", () => list.value && goTo(list.value));
  }

  /** Draws the map anew, with the marks that the nodes have now. */
  show(/** @type {SVGSVGElement} */ graph) {
    const nodes = [...graph.querySelectorAll(".node")].filter((node) => node instanceof SVGGraphicsElement);
    if (nodes.length < FEWEST_NODES) return;
    if (!this.graph) this.fillList(graph, nodes);
    this.graph = graph;
    const { width, height } = graph.viewBox.baseVal;
    this.map.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.map.style.aspectRatio = `${width} / ${height}`;
    const mark = (/** @type {SVGGraphicsElement} */ node) => [...node.classList].map((name) => `of-${name}`).join(" ");
    this.map.replaceChildren(...nodes.map((node) => draw("rect", { ...boxOf(node), class: mark(node) })), this.frame);
    if (!this.map.isConnected) this.port.after(this.map);
    this.follow();
  }

  /**
   * The nodes from top to bottom, under the heading of the frame that each stands in.
   * @param {SVGSVGElement} graph
   * @param {SVGGraphicsElement[]} nodes
   */
  fillList(graph, nodes) {
    const frames = [...graph.querySelectorAll(".group")].filter((group) => group instanceof SVGGraphicsElement).map((group) => ({
      ...boxOf(group),
      options: Object.assign(document.createElement("optgroup"), { label: [...group.querySelectorAll("text")].map((line) => line.textContent).join(" ") }),
    }));
    for (const node of nodes) {
      const { x, y, width, height } = boxOf(node);
      const [across, down] = [x + width / 2, y + height / 2];
      const options = frames.find((it) => across > it.x && across < it.x + it.width && down > it.y && down < it.y + it.height)?.options;
      if (options && !options.parentNode) this.list.append(options);
      (options ?? this.list).append(new Option(node.dataset.node, node.dataset.node));
    }
    this.list.hidden = false;
  }

  /** Frames the part of the graph that is in view. */
  follow() {
    if (!this.graph) return;
    const [whole, view] = [this.graph.getBoundingClientRect(), this.port.getBoundingClientRect()];
    const scale = this.graph.viewBox.baseVal.width / whole.width;
    const box = { x: view.left - whole.left, y: view.top - whole.top, width: view.width, height: view.height };
    for (const [key, pixels] of Object.entries(box)) this.frame.setAttribute(key, String(pixels * scale));
  }

  /** Centres the view on the point of the map that is pressed. */
  moveTo(/** @type {PointerEvent} */ event) {
    this.map.setPointerCapture(event.pointerId);
    const { left, top, width, height } = this.map.getBoundingClientRect();
    const { scrollWidth, scrollHeight, clientWidth, clientHeight } = this.port;
    this.port.scrollTo(((event.x - left) / width) * scrollWidth - clientWidth / 2, ((event.y - top) / height) * scrollHeight - clientHeight / 2);
  }
}
