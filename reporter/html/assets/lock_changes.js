// The locks on the page of `monitorprof diff`.

/** @param {ComparedLock[]} locks @param {boolean} noiseKnown */
function lockChangesSection(locks, noiseKnown) {
  const notable = locks.filter((lock) => lock.notable);
  /** @param {LockField} field @param {string} title @returns {Column<ComparedLock>} */
  const column = (field, title) => ({
    title,
    order: (row) => row[field].change_percent,
    cell: (row) => {
      const figure = row[field], show = field === "busy" ? showShare : showTime;
      /** @param {"before" | "after"} side */
      const value = (side) => (figure[`${side}_mark`] ?? "") + show(figure[side]);
      return figure.before == null && figure.after == null ? UNKNOWN
        : element("span", {}, `${value("before")} \u2192 ${value("after")}`, changeOf(figure));
    },
  });
  /** @type {Column<ComparedLock>[]} */
  const columns = [nameColumn("Lock", (row) => row.name), column("wait_ns", "Waited")];
  if (notable.some(({ slow_ns }) => (slow_ns.before ?? slow_ns.after) != null)) {
    columns.push(column("slow_ns", "In slow acquisitions"));
  }
  columns.push(column("critical_ns", "Most gain"), column("busy", "Busy"));
  /** @type {Record<string, string>} */
  const tones = { worse: "bad", better: "good", mixed: "warn" };
  if (noiseKnown) {
    columns.push({
      title: "Verdict",
      kind: "text",
      order: (row) => row.verdict,
      cell: (row) => badge(row.verdict, tones[row.verdict]),
    });
  }
  return notable.length > 0 && section("locks", "Locks",
    box("card", table(notable, columns, { most: 8 })),
    ...notable.slice(0, 8).map(({ name, reason }) =>
      reason && hint(`Some figures of ${name} are missing: ${reason}.`)));
}
