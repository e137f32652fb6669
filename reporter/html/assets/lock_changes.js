// The locks and barriers on the page of `monitorprof diff`.

/** @param {Figure} figure @param {(value: Maybe) => string} show */
function beforeAndAfter(figure, show) {
  /** @param {"before" | "after"} side */
  const value = (side) => (figure[`${side}_mark`] ?? "") + show(figure[side]);
  return figure.before == null && figure.after == null ? UNKNOWN
    : element("span", {}, `${value("before")} \u2192 ${value("after")}`, changeOf(figure));
}

/** @param {ComparedLock[]} locks @param {boolean} noiseKnown */
function lockChangesSection(locks, noiseKnown) {
  const notable = locks.filter((lock) => lock.notable);
  /** @param {LockField} field @param {string} title @returns {Column<ComparedLock>} */
  const column = (field, title) => ({
    title,
    order: (row) => row[field].change_percent,
    cell: (row) => beforeAndAfter(row[field], field === "busy" ? showShare : showTime),
  });
  /** @type {Column<ComparedLock>[]} */
  const columns = [nameColumn("Lock", (row) => row.name), column("wait_ns", "Waited")];
  if (notable.some(({ slow_ns }) => (slow_ns.before ?? slow_ns.after) != null)) {
    columns.push(column("slow_ns", "In slow acquisitions"));
  }
  columns.push(column("critical_ns", "Most gain"), column("busy", "Busy"), ...verdictColumns(noiseKnown));
  return notable.length > 0 && section("locks", "Locks",
    box("card", table(notable, columns, { most: 8 })),
    ...notable.slice(0, 8).map(({ name, reason }) =>
      reason && hint(`Some figures of ${name} are missing: ${reason}.`)));
}

/** @param {ComparedBarrier[]} barriers @param {boolean} noiseKnown */
function barrierChangesSection(barriers, noiseKnown) {
  const notable = barriers.filter((barrier) => barrier.notable);
  /** @type {Column<ComparedBarrier>[]} */
  const columns = [
    nameColumn("Waiting in", (row) => row.name),
    {
      title: "Waited",
      order: (row) => row.wait_ns.change_percent,
      cell: (row) => beforeAndAfter(row.wait_ns, showTime),
    },
    nameColumn("Came last", ({ last }) => `${last.before ?? UNKNOWN} \u2192 ${last.after ?? UNKNOWN}`),
    ...verdictColumns(noiseKnown),
  ];
  return notable.length > 0 && section("barriers", "Barriers",
    box("card", table(notable, columns, { most: 8 })),
    ...notable.slice(0, 8).map(({ name, reason }) =>
      reason && hint(`In some runs, who came last is not known for ${name}: ${reason}.`)));
}
