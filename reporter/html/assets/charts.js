// Histograms and percentile curves. Scales hold logarithms, and the axes name the values.

/** @typedef {{label: string, bins: Bin[], colour: string}} Curve */

/** @type {Map<HTMLElement, () => void>} */
const chartRedraws = new Map();

/** A canvas cannot follow the style sheet by itself. */
const redrawCharts = () => chartRedraws.forEach((redraw) => redraw());

/** @param {string} name */
const colourOf = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/** @param {number} ns */
const logTime = (ns) => Math.log10(Math.max(ns, 1));

/** Ticks at powers of ten, and between them if there are few. @param {number} min @param {number} max */
function logTicks(min, max, room = 8) {
  const steps = max - min > 2.4 ? [1] : max - min > 0.8 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 3, 4, 5, 6, 8];
  const stride = Math.ceil((max - min) / room);
  const ticks = [];
  for (let power = Math.floor(min); power <= max; power += stride) {
    ticks.push(...steps.map((step) => power + Math.log10(step)));
  }
  return ticks.filter((tick) => tick >= min && tick <= max);
}

/** @param {(value: number) => string} label @param {uPlot.Axis} more @returns {uPlot.Axis} */
const axis = (label, more = {}) => ({
  stroke: () => colourOf("muted"),
  font: "11px system-ui, sans-serif",
  grid: { stroke: () => colourOf("grid"), width: 1 },
  ticks: { show: false },
  values: (_, ticks) => ticks.map(label),
  ...more,
});

/** @param {(value: number) => string} show @param {number} size */
const logAxis = (show, size) =>
  axis((tick) => terse(show(10 ** tick)), { size, splits: (_, __, min, max) => logTicks(min, max, 7) });

/**
 * A chart that fills its box, and reads out the point under the mouse or the arrow keys.
 * @param {string} title @param {Content} legend @param {uPlot.AlignedData} data
 * @param {Partial<uPlot.Options> & {series: uPlot.Series[]}} options
 * @param {(index: number) => string} describe
 */
function chart(title, legend, data, options, describe) {
  const readout = element("output", { class: "readout" });
  const area = element("div", {
    class: "plot", tabindex: "0", role: "img", "aria-label": `${title}; arrow keys read its values`,
  });
  const height = options.height ?? 200;
  area.style.height = `${height}px`;
  /** @param {uPlot} self */
  const read = ({ cursor }) => {
    readout.textContent = cursor.idx == null ? "" : describe(cursor.idx);
  };
  const plot = new uPlot({
    width: 400,
    height,
    padding: [10, 30, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
    ...options,
    hooks: { ...options.hooks, setCursor: [read] },
  }, data, area);

  area.addEventListener("keydown", (event) => {
    const last = data[0].length - 1;
    const now = plot.cursor.idx ?? -1;
    const index = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: last }[event.key];
    if (index === undefined) return;
    event.preventDefault();
    const value = data[0][Math.min(Math.max(index, 0), last)];
    plot.setCursor({ left: Math.max(plot.valToPos(value, "x"), 0), top: 0 });
  });
  const observer = new ResizeObserver(() => {
    if (area.isConnected) return plot.setSize({ width: area.clientWidth, height });
    observer.disconnect();
    chartRedraws.delete(area);
    plot.destroy();
  });
  observer.observe(area);
  chartRedraws.set(area, () => plot.redraw(false));
  return element("figure", {},
    element("figcaption", {}, element("h4", {}, title), legend, readout), area);
}

/** @param {Omit<Curve, "bins">[]} curves */
const legendOf = (curves) => curves.length > 1 && element("span", { class: "legend" },
  ...curves.map(({ label, colour }) => element("span", { class: colour }, label)));

/** @param {{label: string}[]} curves @param {(curve: number) => string} show */
const eachCurve = (curves, show) =>
  curves.map(({ label }, i) => (curves.length > 1 ? `${label} ` : "") + show(i)).join(", ");

/** @param {Bin[]} bins */
const callsIn = (bins) => sumOf(bins, ([, calls]) => calls);

/** @param {Bin[][]} lists @returns {[number, number]} */
function logRange(lists) {
  const ends = lists.flatMap((bins) => [...bins.slice(0, 1), ...bins.slice(-1)]);
  const logs = ends.map(([ns]) => logTime(ns));
  return [leastOf(logs) - 0.1, mostOf(logs) + 0.1];
}

/** @param {Bin[]} bins @param {[number, number]} range @param {number} count */
function fillCells(bins, [low, high], count) {
  const cells = Array.from({ length: count }, () => 0);
  for (const [ns, calls] of bins) {
    const cell = Math.floor(((logTime(ns) - low) / (high - low)) * count);
    cells[Math.min(Math.max(cell, 0), count - 1)] += calls;
  }
  return cells;
}

/** A histogram for a table's cell. @param {Bin[]} bins @param {[number, number]} range */
function sparkline(bins, range) {
  const cells = bins.length ? fillCells(bins, range, 36) : [];
  const peak = mostOf(cells);
  return element("span", { class: "sparkline", "aria-hidden": "true" }, ...cells.map((calls) => {
    const bar = element("i");
    bar.style.height = calls ? `${Math.max(Math.sqrt(calls / peak) * 100, 8)}%` : "0";
    return bar;
  }));
}

/** Several curves are drawn as shares of their own calls. @param {Curve[]} curves */
function histogramChart(curves) {
  const range = logRange(curves.map(({ bins }) => bins));
  const count = Math.min(Math.ceil((range[1] - range[0]) * 40), 64);
  const step = (range[1] - range[0]) / count;
  const edges = Array.from({ length: count + 1 }, (_, i) => range[0] + i * step);
  const shares = curves.length > 1;
  const cells = curves.map(({ bins }) =>
    [...fillCells(bins, range, count), 0].map((calls) => (shares ? calls / callsIn(bins) : calls)));
  const logs = cells.flat().filter(Boolean).map(Math.log10);
  const floor = leastOf(logs) - 0.4;
  /** @param {number} value */
  const show = (value) =>
    (shares ? `${Number((value * 100).toPrecision(2))}%` : showAmount(value));
  return chart(shares ? "Share of calls by duration" : "Calls by duration", legendOf(curves),
    [edges, ...cells.map((each) => each.map((value) => (value ? Math.log10(value) : floor)))], {
      scales: { x: { time: false, range }, y: { range: [floor, mostOf(logs) + 0.2] } },
      axes: [logAxis(showTime, 26), logAxis(show, shares ? 64 : 46)],
      series: [{}, ...curves.map(({ colour }) => ({
        stroke: () => colourOf(colour),
        fill: () => `${colourOf(colour)}38`,
        fillTo: floor,
        width: 1.5,
        points: { show: false },
        paths: uPlot.paths.stepped?.({ align: 1 }),
      }))],
    },
    (i) => `${showTime(10 ** edges[i])} to ${showTime(10 ** (edges[i] + step))}: `
      + eachCurve(curves, (curve) => show(cells[curve][i])) + (shares ? "" : " calls"));
}

/** @param {Bin[]} bins @param {number} share */
function quantile(bins, share) {
  let left = callsIn(bins) * share;
  return (bins.find(([, calls]) => (left -= calls) <= 0) ?? bins[bins.length - 1])[0];
}

/** Each step to the right is one more nine. @param {Curve[]} curves */
function percentileChart(curves) {
  const reach = Math.max(Math.log10(mostOf(curves.map(({ bins }) => callsIn(bins)))), 1) + 0.05;
  const nines = Array.from({ length: Math.ceil(reach * 20) + 1 }, (_, i) => i / 20);
  const times = curves.map(({ bins }) => nines.map((n) => quantile(bins, 1 - 10 ** -n)));
  /** @param {number} n */
  const percent = (n) => `${Number((100 - 100 * 10 ** -n).toFixed(Math.max(Math.ceil(n), 1)))}%`;
  const ticks = nines.filter((n) => n % Math.ceil(reach / 7) === 0);
  return chart("Duration by percentile", legendOf(curves),
    [nines, ...times.map((each) => each.map(logTime))], {
      scales: { x: { time: false }, y: { range: logRange(curves.map(({ bins }) => bins)) } },
      axes: [axis(percent, { size: 26, splits: ticks }), logAxis(showTime, 58)],
      series: [{}, ...curves.map(({ colour }) =>
        ({ stroke: () => colourOf(colour), width: 2, points: { show: false } }))],
    },
    (i) => `${percent(nines[i])} within about ${eachCurve(curves, (c) => showTime(times[c][i]))}`);
}

/** @param {Curve[]} curves */
function distributionCharts(curves) {
  const timed = curves.filter(({ bins }) => bins.length);
  return timed.length > 0 && box("pair", histogramChart(timed), percentileChart(timed));
}
