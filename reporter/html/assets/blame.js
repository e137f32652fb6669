// Findings, locks, the slowest calls and calls in flight.

/** @param {Finding[]} findings */
function findingsSection(findings) {
  return findings.length > 0 && section("findings", "Findings",
    element("ul", { class: "card findings" }, ...findings.map(({ kind, text, command }) =>
      element("li", {}, badge(kind, kind === "deadlock" ? "bad" : "warn"),
        box("", text, element("code", {}, command))))));
}

/** The waiting, or for want of it the time in slow acquisitions. @param {Delayed} row */
const delayOf = (row) => row.wait_ns ?? row.slow_ns;

/** @template {Delayed} Row @param {Maybe} whole @returns {Column<Row>} */
const delayColumn = (whole) => ({
  title: "Waited",
  order: delayOf,
  cell: (row) => withBar((row.wait_ns == null ? "slow " : "") + showTime(delayOf(row)),
    whole ? (delayOf(row) ?? 0) / whole : 0),
});

/** @param {LockUse} lock */
const showBusy = ({ busy, busy_at_most, hold_estimated }) =>
  markOf(busy, 0, hold_estimated) + (busy_at_most && (busy ?? 0) >= 0.001 ? "<" : "") + showShare(busy);

/** @param {LockUse} lock */
function lockDetail(lock) {
  /** @type {Column<Holder>[]} */
  const holders = [
    nameColumn("Held by", (row) => row.site + (row.shared ? " (reader)" : "")),
    shareColumn("Others waited", (row) => row.caused_wait_ns, lock.wait_ns),
    numberColumn("Held", (row) => row.net_hold_ns ?? row.hold_ns, showTime,
      (row) => row.hold_estimated, (row) => row.net_hold_uncertainty_ns),
  ];
  /** @type {Column<Waiter>[]} */
  const waiters = [
    nameColumn("Waited in", (row) => row.site + (row.shared ? " (reader)" : "")),
    delayColumn(delayOf(lock)),
    numberColumn("Longest", (row) => row.wait.max_ns, showTime),
  ];
  const origin = lock.initialised_in ? `Initialised in ${lock.initialised_in}.`
    : lock.first_used_in && `First used in ${lock.first_used_in}.`;
  return box("",
    lock.reason && hint(`Some figures are missing: ${lock.reason}.`),
    Boolean(lock.slow_acquisitions) && hint(`${showTime(lock.slow_ns)} in `
      + `${showMany(lock.slow_acquisitions ?? 0, "slow acquisition")}, not known to have found it taken.`),
    box("pair",
      lock.holders.length ? table(lock.holders, holders, { most: 5 }) : hint("No holder was seen."),
      lock.waiters.length ? table(lock.waiters, waiters, { most: 5 })
        : hint(lock.wait_ns == null ? "No acquisition was slow." : "No thread waited.")),
    ...lock.holders.slice(0, 5).map(({ site, reason }) =>
      reason && hint(`No times for ${site}: ${reason}.`)),
    lock.between_processes && hint("Several processes share it."),
    (lock.instances ?? 0) > 1 && hint(`These are ${showCount(lock.instances)} locks together.`),
    origin && hint(origin));
}

/** @param {Locks} part @param {Maybe} stallNs */
function locksSection({ locks, waits, notes, count, wait_ns, slow_ns, verdict }, stallNs) {
  // A wait for a lock is in that lock's row.
  const idle = waits.filter((wait) => !wait.for_lock);
  /** @type {Column<LockUse>[]} */
  const columns = [
    nameColumn("Lock", (row) => row.name),
    { title: "Kind", kind: "text", order: (row) => row.kind, cell: (row) => row.kind },
    numberColumn("Taken", (row) => row.acquisitions, showCount, (row) => row.acquisitions_estimated),
    numberColumn("Contended", (row) => row.contended, showCount),
    delayColumn(wait_ns + slow_ns),
    numberColumn("Wait p99", (row) => row.wait.p99_ns, showTime),
    numberColumn("Held", (row) => row.net_hold_ns ?? row.hold_ns, showTime,
      (row) => row.hold_estimated, (row) => row.net_hold_uncertainty_ns),
    numberColumn("Hold p99", (row) => (row.net_hold ?? row.hold).p99_ns, showTime,
      (row) => row.hold_estimated, (row) => row.net_hold_p99_uncertainty_ns),
    { title: "Most gain", order: (row) => row.critical_ns,
      cell: (row) => (row.critical_ns && !row.critical_path ? "<" : "") + showTime(row.critical_ns) },
    { title: "Busy", order: (row) => row.busy, cell: showBusy },
  ];
  /** @type {Column<Wait>[]} */
  const waitColumns = [
    nameColumn("Other waits", (row) => `${row.function}${row.on ? `(${row.on})` : ""} in ${row.site}`),
    numberColumn("Calls", (row) => row.calls, showCount),
    numberColumn("Waited", (row) => row.wait_ns, showTime, (row) => row.estimated),
    numberColumn("Longest", (row) => row.wait.max_ns, showTime,
      (row) => maxIsOfSample(row.estimated, row.wait.max_ns, stallNs)),
  ];
  return locks.length + idle.length > 0 && section("locks", "Locks",
    verdict && element("p", { class: "verdict" }, verdict),
    locks.length > 0 && box("card", table(locks, columns, { most: 8, open: lockDetail })),
    count > locks.length && hint(`These are the worst ${locks.length} of ${showCount(count)} locks.`),
    idle.length > 0 && box("card", table(idle, waitColumns, { most: 5 })),
    ...notes.map((text) => hint(text)));
}

/** @param {SlowCall} call */
function slowDetail(call) {
  const frames = call.frames.map((frame) => element("li", {}, symbol(frame.function),
    element("small", {}, frame.file ? `${frame.file.split("/").pop()}:${frame.line}` : frame.object,
      frame.inlined && ", inlined")));
  /** @type {Column<InnerCall>[]} */
  const inner = [
    nameColumn("Inside it", (row) => `${row.function} from ${row.site}`),
    numberColumn("After", (row) => row.offset_ns, showTime),
    numberColumn("Took", (row) => row.duration_ns, showTime),
  ];
  return box("", element("ol", { class: "stack" }, ...frames),
    call.stack_truncated && hint("Outer frames were not kept."),
    call.inner.length > 0 && table(call.inner, inner, { most: 5 }),
    call.inner_truncated && hint("There were more calls inside it than were kept."),
    hint(`${call.time}, process ${call.pid}; ${call.reason}.`));
}

/** @param {SlowCall[]} calls */
function slowSection(calls) {
  /** @param {SlowCall} call */
  const argument = ({ lock, size }) => lock ?? (size == null ? "" : showMany(size, "byte"));
  /** @type {Column<SlowCall>[]} */
  const columns = [
    nameColumn("Call", (row) => `${row.readable}(${argument(row)}) from ${row.stack[0]}`),
    shareColumn("Took", (row) => row.duration_ns, calls[0]?.duration_ns),
    numberColumn("Into the run", (row) => row.into_run_ns, showTime),
    { ...nameColumn("Thread", (row) => `${row.tid} ${row.thread ?? ""}`), kind: "text" },
    { title: "Cause", kind: "text", order: (row) => row.cause, cell: (row) => badge(row.cause) },
  ];
  return calls.length > 0 && section("slow", "Slowest calls",
    box("card", table(calls, columns, { most: 6, open: slowDetail })));
}

/** @param {Flight[]} flights */
function flightSection(flights) {
  /** @type {Column<Flight>[]} */
  const columns = [
    nameColumn("Call", (row) => `${row.function}(${row.lock ?? ""}) from ${row.site}`),
    { ...nameColumn("Thread", (row) => `${row.tid} ${row.thread ?? ""}`), kind: "text" },
    {
      title: "So far",
      order: (row) => row.elapsed_ns,
      cell: (row) => (row.at_least ? "\u2265 " : "") + showTime(row.elapsed_ns),
    },
    nameColumn("Lock held by", ({ holder }) => (holder ? `${holder.tid} in ${holder.site}` : "")),
  ];
  return flights.length > 0 && section("flight", "In flight", box("card", table(flights, columns)));
}
