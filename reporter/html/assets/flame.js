// Callers as a flame graph, the outermost on top and the measured functions at the tips.

/**
 * @typedef {object} Flame
 * @property {string} name
 * @property {number} value
 * @property {boolean} measured
 * @property {Flame | null} parent
 * @property {Map<string, Flame>} children
 */

const FLAME_ROW_PX = 24;
const NARROWEST_FLAME = 0.002;

/** @param {string} name @param {Flame | null} parent @returns {Flame} */
const newFlame = (name, parent) =>
  ({ name, parent, value: 0, measured: false, children: new Map() });

/** @param {Flames} flames @param {number} width which of them */
function readFlames({ frames }, width) {
  /** @type {Flame[]} */
  const path = [];
  for (const [depth, name, tip, ...widths] of frames) {
    const flame = newFlame(name, path[depth - 1] ?? null);
    flame.value = widths[width] ?? 0;
    flame.measured = Boolean(tip);
    flame.parent?.children.set(name, flame);
    path[depth] = flame;
  }
  return path[0];
}

/** @param {Flames} flames @param {string} format of the export that has them all */
const leftOutOf = ({ least_share: share }, format) => (share > 0
  ? [hint(`Frames under ${Number((share * 100).toPrecision(2))}% of the whole are left out; their callers `
    + `include them. The ${format} export has them all.`)] : []);

/** One name keeps one shade. @param {string} name */
const shadeOf = (name) => [...name].reduce((hash, c) => (hash * 31 + c.charCodeAt(0)) % 997, 7) / 997;

/**
 * @param {HTMLElement} graph @param {HTMLElement} readout @param {Flame} root @param {Flame} zoomed
 * @param {(value: number) => string} show
 */
function drawFlames(graph, readout, root, zoomed, show) {
  /** @type {HTMLElement[]} */
  const frames = [];
  let rows = 0;
  /** @param {Flame} flame @param {number} row @param {number} left @param {number} width */
  function place(flame, row, left, width) {
    const text = `${flame.name}: ${show(flame.value)}, ${showShare(flame.value / root.value)}`;
    const frame = button(width > 0.015 ? flame.name : "", () => {
      drawFlames(graph, readout, root, flame, show);
      graph.querySelector(/** @type {"button"} */ ("[tabindex='0']"))?.focus();
    });
    frame.className = flame === root ? "root" : flame.measured ? "measured" : "";
    frame.title = frame.ariaLabel = text;
    frame.tabIndex = flame === zoomed ? 0 : -1;
    frame.style.cssText = `top:${row * FLAME_ROW_PX}px;left:${left * 100}%;width:${width * 100}%;`
      + `--shade:${shadeOf(flame.name)}`;
    frame.onmouseenter = frame.onfocus = () => {
      readout.textContent = text;
    };
    frames.push(frame);
    rows = Math.max(rows, row + 1);
  }
  /** @param {Flame} flame @param {number} row @param {number} left */
  function descend(flame, row, left) {
    place(flame, row, left, flame.value / zoomed.value);
    for (const child of [...flame.children.values()].sort((a, b) => b.value - a.value)) {
      if (child.value / zoomed.value >= NARROWEST_FLAME) descend(child, row + 1, left);
      left += child.value / zoomed.value;
    }
  }
  const ancestors = [];
  for (let flame = zoomed.parent; flame; flame = flame.parent) ancestors.unshift(flame);
  ancestors.forEach((flame, row) => place(flame, row, 0, 1));
  descend(zoomed, ancestors.length, 0);

  graph.replaceChildren(...frames);
  graph.style.height = `${rows * FLAME_ROW_PX}px`;
  graph.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (event.key === "Escape") frames[0].click();
    if (!step) return;
    event.preventDefault();
    frames[frames.findIndex((frame) => frame === event.target) + step]?.focus();
  };
}

/**
 * Null if every view is empty.
 * @param {{name: string, root: Flame, show: (value: number) => string}[]} all
 */
function flameCard(all) {
  const views = all.filter(({ root }) => root.value > 0);
  if (!views.length) return null;
  const graph = element("div", { class: "flames", role: "group", "aria-label": "Flame graph" });
  const readout = element("output", { class: "readout" });
  const weights = choices("Width", views.map(({ name }) => name), (index) => {
    const { root, show } = views[index];
    readout.textContent = "";
    drawFlames(graph, readout, root, root, show);
  });
  return box("card padded", box("toolbar", weights, readout), graph);
}

/** @param {RunReport} report */
function flameSection({ flames, flames_estimated: estimated }) {
  const views = [
    { name: "Time", format: showTime },
    { name: "Calls", format: showCount },
    { name: "Idle time", format: showTime },
  ];
  const card = flameCard(views.map(({ name, format }, width) => (
    { name, root: readFlames(flames, width), show: (value) => (estimated ? "~" : "") + format(value) })));
  card?.append(...leftOutOf(flames, "folded"));
  return card && section("callers", "Callers", card,
    hint("Choose a frame to zoom in; Escape zooms out. Calls are shared out by sampled stacks, which "
      + "end at your own code. MONITORPROF_DEPTH records exact ones."));
}
