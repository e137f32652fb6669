// The heap on the page of `monitorprof diff`.

/** @type {[HeapField, string][]} */
const HEAP_FIELDS = [
  ["peak_bytes", "Peak"], ["live_bytes", "Still allocated"], ["allocated_bytes", "Allocated"],
  ["allocations", "Allocations"], ["temporary", "Temporary"],
];

/** @param {HeapField} field */
const showerOf = (field) => (field.endsWith("_bytes") ? showBytes : showCount);

/** @param {ComparedMemory} row */
function heapFiguresTable(row) {
  /** @param {"before" | "after"} side @param {string} title @returns {Column<[HeapField, string]>} */
  const sideColumn = (side, title) =>
    ({ title, cell: ([field]) => withError(row[field][side], row[field][`${side}_error`], showerOf(field)) });
  return table(HEAP_FIELDS, [
    { title: "Figure", kind: "text", cell: ([, title]) => title },
    sideColumn("before", "Before"),
    sideColumn("after", "After"),
    { title: "Change", cell: ([field]) => changeOf(row[field]) },
    { title: "Noise between runs", cell: ([field]) => showShare((row[field].noise_percent ?? NaN) / 100) },
  ]);
}

/** @param {ComparedHeap} heap @param {boolean} noiseKnown */
function heapChangesSection(heap, noiseKnown) {
  const { peak_bytes: peak, lines, notable_lines: count, notes } = heap;
  /** @type {Column<ComparedLine>[]} */
  const figures = HEAP_FIELDS.slice(0, 3).map(([field, title]) => ({
    title,
    order: (row) => (row[field].after ?? 0) - (row[field].before ?? 0),
    cell: (row) => beforeAndAfter(row[field], showBytes),
  }));
  /** @type {Column<ComparedLine>} */
  const name = nameColumn("Line", (row) => row.name);
  return (peak.before ?? peak.after) != null && section("heap", "Heap",
    box("card", heapFiguresTable(heap)),
    lines.length > 0 && box("card",
      table(lines, [name, ...figures, ...verdictColumns(noiseKnown)], { most: 8, open: heapFiguresTable })),
    count > lines.length && hint(`The page has ${lines.length} of the ${showCount(count)} lines that moved.`),
    ...notes.map((note) => hint(note)));
}
