// The table of functions, and the chosen one in detail.

/** Net where that is known. @param {Stats} row */
const totalOf = (row) => row.net_total_ns ?? row.total_ns;
/** Likewise. @param {Stats} row */
const selfOf = (row) => row.net_self_ns ?? row.self_ns;

/** @param {Maybe} wholeNs @param {boolean} net @param {Maybe} stallNs @returns {Column<Stats>[]} */
const statsColumns = (wholeNs, net, stallNs) => [
  numberColumn("Calls", (row) => row.calls, showCount, (row) => row.calls_estimated),
  shareColumn(net ? "Net total" : "Total", totalOf, wholeNs, (row) => row.estimated,
    (row) => row.net_total_uncertainty_ns),
  numberColumn("Mean", (row) => row.mean_ns, showTime),
  numberColumn("p50", (row) => row.p50_ns, showTime),
  numberColumn("p99", (row) => row.p99_ns, showTime),
  numberColumn("p99.9", (row) => row.p999_ns, showTime),
  numberColumn("Max", (row) => row.max_ns, showTime,
    (row) => maxIsOfSample(row.estimated, row.max_ns, stallNs)),
];

/** @param {Measured} measured @param {Maybe} stallNs */
function breakdownTables(measured, stallNs) {
  const { breakdowns } = measured;
  const numbers = statsColumns(totalOf(measured), measured.net_total_ns != null, stallNs);
  const kinds = [...new Set(["caller", "origin", "size", ...Object.keys(breakdowns)])]
    .filter((kind) => breakdowns[kind]);
  if (!kinds.length) return null;
  const shown = box("");
  const tabs = choices("Breakdown", kinds.map((kind) => `By ${kind}`), (index) => {
    const kind = kinds[index];
    const rows = breakdowns[kind] ?? [];
    /** @type {Column<Part>} */
    const name = nameColumn(kind[0].toUpperCase() + kind.slice(1), (row) => row.key);
    if (kind === "size") name.order = (row) => rows.indexOf(row);
    shown.replaceChildren(
      table(rows, [name, ...numbers], { most: kind === "size" ? 24 : 6 }));
  });
  return box("breakdown", box("toolbar", tabs), shown);
}

/** @param {Measured} measured @param {RunReport} report */
function functionDetail(measured, report) {
  const { readable, object, timeline, reason, bins } = measured;
  const facts = [
    object,
    `${showMany(measured.timed, "call")} timed`,
    measured.untimed && `${showCount(measured.untimed)} not timed`,
    measured.contended && `${showCount(measured.contended)} contended`,
    measured.failed && `${showCount(measured.failed)} failed`,
    measured.forwarded && `${showCount(measured.forwarded)} for another allocator function`,
    measured.stalls && showMany(measured.stalls, "stall"),
    measured.net_total_ns != null && `${showTime(measured.total_ns)} with the probes`,
    measured.self_ns != null && "self "
      + markOf(selfOf(measured), measured.net_self_uncertainty_ns, measured.self_estimated)
      + showTime(selfOf(measured)),
    measured.untimed_inner
      && `self includes ${showMany(measured.untimed_inner, "untimed call")} inside it`,
  ];
  return box("",
    box("padded",
      element("h3", {}, symbol(readable), element("small", {}, facts.filter(Boolean).join(" \u00b7 "))),
      reason && hint(`No times: ${reason}.`),
      measured.only_stalls && hint("Only its stalls were timed: the total lacks the other calls."),
      distributionCharts([{ label: readable, bins, colour: "accent" }]),
      timeline?.[0] && heatMap(timeline, report.slot_ns, report.elapsed_ns)),
    breakdownTables(measured, report.stall_ns));
}

/** @param {RunReport} report */
function functionsSection(report) {
  const { functions } = report;
  if (!functions.length) return section("functions", "Functions", hint("No call was recorded."));
  const range = logRange(functions.map(({ bins }) => bins));
  const detail = element("div", { class: "card", id: "detail" });
  const net = functions.some((each) => each.net_total_ns != null);
  const [calls, total, ...times] = statsColumns(
    mostOf(functions.map((each) => (each.idle ? 0 : totalOf(each) ?? 0))), net, report.stall_ns);
  const idleTotal = statsColumns(0, net, report.stall_ns)[1];
  /** @type {Column<Measured>[]} */
  const columns = [
    {
      ...nameColumn("Function", (/** @type {Measured} */ row) => row.readable),
      cell: (row) => element("span", { class: "labelled" }, symbol(row.readable),
        row.idle && badge("idle"),
        row.label !== row.readable && badge(row.object)),
    },
    calls,
    { ...total, cell: (row) => (row.idle ? idleTotal : total).cell(row) },
    ...times,
    { title: "Distribution", kind: "text", cell: (row) => sparkline(row.only_stalls ? [] : row.bins, range) },
  ];
  const summary = table(functions, columns, {
    most: 12, choose: (row) => detail.replaceChildren(functionDetail(row, report)),
  });
  return section("functions", "Functions", box("card", summary), detail);
}

/** @param {Measured[]} functions */
function countersSection(functions) {
  const rows = functions.flatMap(({ label: readable, events, ratios }) => [
    ...Object.entries(events ?? {}).map(([name, event]) => ({ readable, name, ...event })),
    ...Object.entries(ratios ?? {}).map(([name, mean]) => ({ readable, name, mean })),
  ]);
  /** @type {Column<Counted & {readable: string, name: string}>[]} */
  const columns = [
    nameColumn("Function", (row) => row.readable),
    { title: "Event", kind: "text", order: (row) => row.name, cell: (row) => row.name },
    numberColumn("Total", (row) => row.total, showAmount),
    numberColumn("Mean", (row) => row.mean, showAmount),
    numberColumn("p50", (row) => row.p50, showAmount),
    numberColumn("p99", (row) => row.p99, showAmount),
    numberColumn("Max", (row) => row.max, showAmount),
    numberColumn("Probe's share", (row) => row.probe_share, showShare),
    numberColumn("Calls missed", (row) => row.missed, showCount),
  ];
  const counted = rows.filter((row) => !("reason" in row));
  const reasons = new Set(rows.flatMap((row) =>
    ("reason" in row ? [`Not counted: ${row.name}: ${row.reason}`] : [])));
  return rows.length > 0 && section("counters", "Counters",
    counted.length > 0 && box("card", table(counted, columns)), ...[...reasons].map((text) => hint(text)));
}
