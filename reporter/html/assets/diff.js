// The page of `monitorprof diff`.

/** @type {[Field, string][]} */
const DIFF_FIELDS = [
  ["calls", "Calls"], ["total_ns", "Total"], ["net_total_ns", "Net total"], ["mean_ns", "Mean"],
  ["p50_ns", "p50"], ["p90_ns", "p90"], ["p99_ns", "p99"], ["p999_ns", "p99.9"], ["max_ns", "Max"],
];

/** @param {Compared} row @param {Field} field @param {"before" | "after"} side */
const showFigure = (row, field, side) =>
  (row[field][`${side}_mark`] ?? "") + (field === "calls" ? showCount : showTime)(row[field][side]);

/** @param {Figure} figure */
function changeOf({ before, after, change_percent: percent, real }) {
  const text = percent == null ? (before === 0 && after ? "new" : UNKNOWN)
    : percent >= 900 ? `\u00d7${showAmount(percent / 100 + 1)}`
      : percent !== 0 && Math.abs(percent) < 0.1 ? "~0%"
        : (percent > 0 ? "+" : percent < 0 ? "\u2212" : "") + showShare(Math.abs(percent) / 100);
  const tone = !real ? "" : (after ?? 0) > (before ?? 0) ? "bad" : "good";
  return element("span", { class: `change ${tone}` }, text, real && "*");
}

/** @type {Record<string, string>} */
const VERDICT_TONES = {
  slower: "bad", "more calls": "bad", worse: "bad", mixed: "warn",
  faster: "good", "fewer calls": "good", better: "good",
};

/** Single runs have no verdicts. @param {boolean} noiseKnown @returns {Column<{ verdict: string }>[]} */
const verdictColumns = (noiseKnown) => (noiseKnown ? [{
  title: "Verdict",
  kind: "text",
  order: (row) => row.verdict,
  cell: (row) => badge(row.verdict, VERDICT_TONES[row.verdict]),
}] : []);

/** @param {boolean} noiseKnown @returns {Column<Compared>[]} */
function changeColumns(noiseKnown) {
  /** @type {Column<Compared>[]} */
  const columns = DIFF_FIELDS
    .filter(([field]) => ["calls", "total_ns", "net_total_ns", "p50_ns", "p99_ns"].includes(field))
    .map(([field, title]) => ({
      title,
      order: (row) => row[field].change_percent,
      cell: (row) => element("span", {}, showFigure(row, field, "after"), changeOf(row[field])),
    }));
  return [...columns, ...verdictColumns(noiseKnown)];
}

/** @param {ComparedFunction} row @param {boolean} noiseKnown */
function diffDetail(row, noiseKnown) {
  /** @type {Column<[Field, string]>[]} */
  const figures = [
    { title: "Figure", kind: "text", cell: ([, title]) => title },
    { title: "Before", cell: ([field]) => showFigure(row, field, "before") },
    { title: "After", cell: ([field]) => showFigure(row, field, "after") },
    { title: "Change", cell: ([field]) => changeOf(row[field]) },
    {
      title: "Noise between runs",
      cell: ([field]) => showShare((row[field].noise_percent ?? NaN) / 100),
    },
  ];
  /** @type {Column<Compared & {key: string}>} */
  const key = nameColumn("Caller or size", (part) => part.key);
  return box("",
    box("padded", element("h3", {}, symbol(row.readable)), distributionCharts([
      { label: "before", bins: row.histogram.before, colour: "accent" },
      { label: "after", bins: row.histogram.after, colour: "second" },
    ])),
    box("breakdown", table(DIFF_FIELDS, figures)),
    row.by && box("breakdown", table(row.by, [key, ...changeColumns(noiseKnown)])));
}

/** @param {RuleCheck[]} rules */
function rulesSection(rules) {
  const open = rules.filter(({ outcome }) => outcome !== "held");
  return rules.length > 0 && section("rules", "Rules",
    open.length > 0 && element("ul", { class: "card findings" }, ...open.map((check) =>
      element("li", {}, badge(check.outcome, check.outcome === "broken" ? "bad" : "warn"),
        box("", `${check.text}.`, element("code", {}, check.rule))))),
    hint(`Checks that held: ${rules.length - open.length} of ${rules.length}.`));
}

/** @param {Diff} diff @returns {Content[]} */
function diffPage({ before, after, summary, notes, rules, functions, noise_known: noiseKnown,
  locks, barriers, heap, lock_order: order }) {
  const title = `${before.path} \u2192 ${after.path}`;
  document.title = `${title} \u2013 monitorprof`;
  const detail = element("div", { class: "card", id: "detail" });
  /** @type {Column<ComparedFunction>} */
  const name = nameColumn("Function", (row) => row.readable);
  return [
    element("header", {}, element("h1", {}, symbol(title)),
      hint(`${showMany(before.runs, "run")} before, ${showMany(after.runs, "run")} after`),
      element("p", { class: "summary" }, summary)),
    rulesSection(rules),
    orderChangesSection(order),
    lockChangesSection(locks, noiseKnown),
    barrierChangesSection(barriers, noiseKnown),
    heapChangesSection(heap, noiseKnown),
    functions.length > 0 && section("functions", "Functions",
      box("card", table(functions, [name, ...changeColumns(noiseKnown)], {
        most: 12, choose: (row) => detail.replaceChildren(diffDetail(row, noiseKnown)),
      })), detail),
    notesSection([
      ...notes,
      ...(noiseKnown ? ["Figures are medians over the runs, and charts pool their calls. "
        + "* marks a change that stands out from the noise."] : []),
      "Times include the probe, except the net total: an empty call read as "
        + `${showTime(before.probe_ns)} before and ${showTime(after.probe_ns)} after.`,
      "? marks a figure that is smaller than its own uncertainty.",
    ]),
  ];
}
