// Where ranks or threads wait for each other, and who comes last.

/** @param {Barrier} barrier */
function barrierDetail({ members, estimated, reason }) {
  const longest = mostOf(members.map(({ wait_ns }) => wait_ns ?? 0));
  /** @type {Column<BarrierMember>[]} */
  const columns = [
    nameColumn("Who", ({ rank, tid, thread, last }) =>
      (rank == null ? `${tid} ${thread}` : `rank ${rank}`) + (last ? " (came last)" : "")),
    numberColumn("Calls", (row) => row.calls, showCount),
    shareColumn("Waited", (row) => row.wait_ns, longest, () => estimated),
  ];
  return box("", table(members, columns, { most: 8 }), reason && hint(`Not compared: ${reason}.`));
}

/** @param {Barrier[]} rows */
function barriersSection(rows) {
  /** @type {Column<Barrier>[]} */
  const columns = [
    nameColumn("Waiting in", (row) => row.label),
    numberColumn("Waited", (row) => row.wait_ns, showTime, (row) => row.estimated),
    nameColumn("Came last", (row) => row.last ?? (row.reason ? "not compared" : "no one in particular")),
    numberColumn("Wait caused", (row) => row.caused_wait_ns, showTime, (row) => row.estimated),
    nameColumn("Busy in", (row) => row.busy_in ?? ""),
    numberColumn("Could save", (row) => row.gain_ns, showTime, (row) => row.estimated),
  ];
  return rows.length > 0 && section("barriers", "Barriers",
    box("card", table(rows, columns, { most: 8, open: barrierDetail })),
    hint("The rank or thread that waits least is the one that the others wait for."));
}
