// The page of `monitorprof report`.

/** What the figures leave out, as links to the notes. @param {RunReport} report */
function caveatBadges({ functions, advice, caveats, warnings }) {
  const untimed = sumOf(functions, (each) => each.untimed);
  const notes = caveats.length + warnings.length + Number(Boolean(advice));
  return [untimed > 0 && `${showMany(untimed, "call")} not timed`, notes > 0 && showMany(notes, "note")]
    .map((text) => text && element("a", { class: "badge warn", href: "#notes" }, text));
}

/** @param {RunReport} report */
function reportHeader(report) {
  const { processes, functions, locks, elapsed_ns, recorded_ns, idle_ns, window } = report;
  const total_ns = report.net_total_ns ?? report.total_ns;
  const [first] = processes;
  const hosts = new Set(processes.map(({ host }) => host).filter(Boolean));
  const incomplete = processes.filter(({ complete }) => !complete);
  const ends = [...new Set(incomplete.map(({ end }) => end))].join(", ");
  const count = sumOf(processes, ({ earlier = 0 }) => 1 + earlier);
  const facts = [
    first?.started_ns && `${new Date(first.started_ns / 1e6).toISOString().slice(0, 16)
      .replace("T", " ")} UTC`,
    hosts.size > 1 ? showMany(hosts.size, "host") : [...hosts][0],
    count > 1 ? showMany(count, "process", "processes")
      : first?.pid && `pid ${first.pid}`,
    window && `calls from ${showTime(window.from_ns)} to ${showTime(window.to_ns)}`,
  ];
  const estimate = functions.some(({ estimated }) => estimated) ? "~" : "";
  const threads = sumOf(processes, (process) => process.threads);
  const command = first?.command.join(" ") || "Report";
  document.title = `${command.slice(0, 80)} \u2013 monitorprof`;
  return element("header", {}, element("h1", {}, symbol(command)),
    hint(facts.filter(Boolean).join(" \u00b7 "),
      incomplete.length > 0
        && badge(`incomplete: ${showMany(incomplete.length, "process", "processes")} ${ends}`, "warn"),
      ...caveatBadges(report)),
    tiles([
      recorded_ns < elapsed_ns
        ? ["Time recorded", showTime(recorded_ns), `of a run of ${showTime(elapsed_ns)}`]
        : ["Run time", showTime(elapsed_ns || null), threads ? showMany(threads, "thread") : ""],
      ["Calls", showCount(sumOf(functions, ({ calls }) => calls)),
        showMany(functions.length, "function")],
      ["Time in calls", estimate + showTime(total_ns), idle_ns ? `and ${showTime(idle_ns)} idle` : ""],
      ["Waiting for locks", showTime(locks.count > locks.unseen ? locks.wait_ns : null),
        locks.unseen ? `${locks.count > locks.unseen ? "and " : ""}${showTime(locks.slow_ns)} in slow acquisitions`
          : locks.count ? `${showCount(locks.contended)} contended` : "none measured"],
    ]));
}

/** @param {Imbalance[]} rows */
function ranksSection(rows) {
  /** @type {Column<Imbalance>[]} */
  const columns = [
    nameColumn("Function", (row) => row.label),
    numberColumn("Min", (row) => row.min_ns, showTime, (row) => row.estimated),
    numberColumn("Median", (row) => row.median_ns, showTime, (row) => row.estimated),
    numberColumn("Max", (row) => row.max_ns, showTime, (row) => row.estimated),
    numberColumn("Max / mean", (row) => (row.mean_ns ? (row.max_ns ?? 0) / row.mean_ns : null), showAmount),
    nameColumn("Outliers", ({ outliers, estimated }) => outliers.slice(0, 20)
      .map(({ rank, total_ns, last }) =>
        `rank ${rank} (${estimated ? "~" : ""}${showTime(total_ns)}${last ? ", comes last" : ""})`).join(", ")),
  ];
  return rows.length > 0 && section("ranks", "Ranks", box("card", table(rows, columns)),
    hint(`Total time per rank, over ${showMany(rows[0].ranks, "rank")}.`),
    ...rows.map(({ label, untimed_ranks, reason }) =>
      reason && hint(`Ranks left out for ${label}: ${showCount(untimed_ranks)}; ${reason}.`)));
}

/** @param {RunReport} report */
function reportNotes(report) {
  const { processes, window, measuring, advice, untimed, caveats, warnings, heap } = report;
  const reset = mostOf(processes.map((process) => process.reset_ns ?? 0));
  const attached = processes.some((process) => process.attached && process.reset_ns === reset);
  const origin = attached ? "the attach" : "the process did";
  const earlier = sumOf(processes, (each) => (each.ended_before_reset ? 1 + (each.earlier ?? 0) : 0));
  return [
    advice ?? "",
    ...measuring,
    report.functions.some((each) => each.net_total_ns != null)
      ? "Time in calls and the flame graph are net too. ? marks a figure that is smaller than its "
        + "own uncertainty." : "",
    "Totals add up all threads, so they can exceed the run time.",
    reset > 0 ? `Counts start at a reset, ${showTime(reset)} after ${origin}.` : "",
    earlier ? `They still include the processes that had ended by then (${earlier}).` : "",
    processes.some(({ recording }) => recording === false) ? "Recording was paused." : "",
    window ? "The heap, locks, slowest calls and findings cover the whole run." : "",
    ...untimed,
    ...(heap.measured || heap.mappings.lines.length ? [] : heap.notes.map(({ text }) => text)),
    ...caveats,
    ...warnings,
  ].filter(Boolean);
}

/** @param {RunReport} report @returns {Content[]} */
const reportPage = (report) => [
  reportHeader(report),
  findingsSection(report.findings),
  flightSection(report.in_flight),
  functionsSection(report),
  flameSection(report),
  heapSection(report.heap),
  locksSection(report.locks, report.stall_ns),
  orderSection(report.locks),
  barriersSection(report.barriers ?? []),
  slowSection(report.slow.calls),
  countersSection(report.functions),
  ranksSection(report.imbalance ?? []),
  notesSection(reportNotes(report)),
];
