// Inversions of the lock order, of a run and of a diff.

/** @param {Inversion} inversion @param {string} label @param {string} tone */
function inversionItem({ locks, edges, reason }, label, tone) {
  /** @param {Acquisition} taken */
  const describe = ({ lock, address, shared, site }) => [
    symbol(locks.indexOf(lock) === locks.lastIndexOf(lock) ? lock : `${lock} at ${address}`),
    shared ? " as a reader, in " : " in ", symbol(site)];
  return element("li", {}, badge(label, tone), box("",
    ...edges.map(({ tid, thread, outer, inner }) =>
      box("", "Thread ", symbol(`${tid} ${thread ?? ""}`), " took ", ...describe(outer),
        ", then ", ...describe(inner), ".")),
    reason && hint(`It may be none: ${reason}.`)));
}

/** @param {[inversions: Inversion[] | null, label: string, tone: string][]} groups */
function inversionsSection(groups) {
  const items = groups.flatMap(([inversions, label, tone]) =>
    (inversions ?? []).map((inversion) => inversionItem(inversion, label, tone)));
  return items.length > 0 && section("order", "Lock order",
    element("ul", { class: "card findings" }, ...items),
    hint("The steps of an inversion can deadlock if threads run them at once."));
}

/** @param {LockOrder} order */
const orderSection = (order) => inversionsSection([
  [order.inversions, "inversion", "bad"], [order.uncertain_inversions, "uncertain", ""]]);

/** @param {OrderChanges} changes */
const orderChangesSection = (changes) => inversionsSection([
  [changes.new, "new", "bad"], [changes.gone, "gone", ""], [changes.kept, "on both sides", "warn"],
  [changes.undecided, "undecided", "warn"]]);
