// Who allocates and holds memory: the curve, the lines, and flame graphs by bytes.

/** @param {Maybe} value @param {Maybe} error @param {(value: Maybe) => string} show */
function withError(value, error, show) {
  const showError = show === showBytes ? showBytes : showAmount;
  return element("span", {}, markOf(value, error, Boolean(error)) + show(value),
    Boolean(error) && element("small", { class: "error" }, ` \u00b1${showError(error)}`));
}

/** Round in the unit that they are shown in. @param {number} max */
function byteTicks(max) {
  const step = 2 ** Math.max(Math.ceil(Math.log2(max / 5)), 0);
  return Array.from({ length: Math.floor(max / step) + 1 }, (_, i) => i * step);
}

/**
 * @param {string} title @param {HeapMoment[]} curve
 * @param {{label: string, field: keyof HeapMoment, colour: string}[]} wanted
 */
function memoryChart(title, curve, wanted) {
  const lines = wanted.filter(({ field }) => curve.some((moment) => moment[field] != null));
  const values = lines.map(({ field }) => curve.map((moment) => moment[field] ?? null));
  const top = Math.max(mostOf(values.flat().map((bytes) => bytes ?? 0)) * 1.05, 1);
  return chart(title, legendOf(lines), [curve.map(({ at_ns }) => at_ns), ...values], {
    scales: { x: { time: false }, y: { range: [0, top] } },
    axes: [
      axis((ns) => terse(showTime(ns)), { size: 26, space: 70 }),
      axis((bytes) => terse(showBytes(bytes)), { size: 64, splits: byteTicks(top) }),
    ],
    series: [{}, ...lines.map(({ colour }) => ({
      stroke: () => colourOf(colour),
      fill: colour === "accent" ? () => `${colourOf(colour)}38` : undefined,
      width: colour === "muted" ? 1 : 2,
      spanGaps: true,
      points: { show: curve.length < 3 },
    }))],
  }, (i) => `${showTime(curve[i].at_ns)}: ${eachCurve(lines, (line) => showBytes(values[line][i]))}`);
}

/** @param {Heap} heap */
function heapCurves({ curve, estimated, measured, mappings, process_count, peak_pid }) {
  return curve.length > 0 && box("card padded",
    measured && memoryChart(`The heap over time${estimated ? ", estimated" : ""}`, curve, [
      { label: "live", field: "live_bytes", colour: "accent" },
      { label: "highs", field: "most_bytes", colour: "muted" },
      { label: "resident", field: "resident_bytes", colour: "second" },
    ]),
    mappings.lines.length > 0
      && memoryChart("Mappings over time", curve, [{ label: "mapped", field: "mapped_bytes", colour: "accent" }]),
    process_count > 1 && hint(`The curve and the peak are those of pid ${peak_pid}, whose peak was `
      + "highest. The other figures add up all processes."));
}

/** @param {Account} account */
function linesTable({ lines, line_count, estimated }) {
  /**
   * @param {string} title @param {keyof HeapFigures} field @param {keyof HeapFigures} error
   * @param {(value: Maybe) => string} show @returns {Column<HeapLine>}
   */
  const column = (title, field, error, show) =>
    ({ title, order: (row) => row[field], cell: (row) => withError(row[field], row[error], show) });
  /** @type {Column<HeapLine>[]} */
  const columns = [
    nameColumn("Line", (row) => row.site),
    column("At the peak", "peak_bytes", "peak_error_bytes", showBytes),
    column("Still allocated", "live_bytes", "live_error_bytes", showBytes),
    column("Allocated", "allocated_bytes", "allocated_error_bytes", showBytes),
    column("Blocks", "allocations", "allocations_error", showCount),
    numberColumn("Temporary", (row) => row.temporary, showCount, () => estimated),
    numberColumn("Time", (row) => row.allocator_ns, showTime, () => true),
  ];
  return lines.length > 0 && box("card", table(lines, columns), line_count > lines.length
    && box("padded", hint(`The page has ${lines.length} of ${showMany(line_count, "line")}: the greatest `
      + "by each figure. monitorprof heap lists them all.")));
}

/** @param {Account} account */
function byteFlames({ flames, estimated }) {
  /** @param {number} bytes */
  const show = (bytes) => (estimated ? "~" : "") + showBytes(bytes);
  const card = flameCard(["At the peak", "Still allocated", "Allocated"]
    .map((name, width) => ({ name, root: readFlames(flames, width), show })));
  card?.append(...leftOutOf(flames, "pprof"));
  return card;
}

/** @param {Account} account */
function accountTiles(account) {
  /** @param {Maybe} bytes @param {Maybe} error @returns {[string, string]} */
  const figure = (bytes, error) =>
    [markOf(bytes, error, Boolean(error)) + showBytes(bytes), error ? `\u00b1${showBytes(error)}` : ""];
  const mark = account.estimated ? "~" : "";
  return tiles([
    [`Peak, at ${showTime(account.peak_at_ns)}`, ...figure(account.peak_bytes, account.peak_error_bytes)],
    ["Still allocated", ...figure(account.live_bytes, account.live_error_bytes)],
    ["Allocated", ...figure(account.allocated_bytes, account.allocated_error_bytes)],
    ["Blocks", mark + showCount(account.allocations), `${mark}${showCount(account.temporary)} temporary`],
  ]);
}

/** @param {Heap} heap */
function heapSection(heap) {
  const { measured, estimated, verdict, notes, mappings, process_count } = heap;
  const has_mappings = mappings.lines.length > 0;
  return (measured || has_mappings) && section("heap", "Heap",
    verdict && element("p", { class: "verdict" }, verdict.text),
    measured && accountTiles(heap), heapCurves(heap), linesTable(heap), byteFlames(heap),
    hint("Bytes are as requested. What is still allocated need not be a leak. ", estimated
      && "~ marks an estimate from samples, \u00b1 its error, and ? one that is smaller than that; "
      + "--heap exact follows every block."),
    ...notes.map(({ text, processes }) =>
      hint(text, process_count > 1 && ` (${showMany(processes, "process", "processes")})`)),
    has_mappings && box("mappings", element("h3", {}, "Mappings, apart from the heap"),
      accountTiles(mappings), linesTable(mappings), byteFlames(mappings)));
}
