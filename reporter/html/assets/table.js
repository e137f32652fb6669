// Sortable tables. A row can be chosen, or opened to show more.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} cell
 * @property {(row: Row) => Maybe | string} [order] what it sorts by
 * @property {"name" | "text"} [kind] a number, unless given
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {number} [most] rows shown until the rest are asked for
 * @property {(row: Row) => void} [choose] called for the first row too
 * @property {(row: Row) => Node} [open] the first row starts open
 */

/**
 * @template Row
 * @param {string} title @param {(row: Row) => Maybe} value @param {(value: Maybe) => string} show
 * @param {(row: Row) => boolean | undefined} [estimated]
 * @param {(row: Row) => Maybe} [uncertainty]
 * @returns {Column<Row>}
 */
function numberColumn(title, value, show, estimated, uncertainty) {
  const mark = (/** @type {Row} */ row) => markOf(value(row), uncertainty?.(row), estimated?.(row));
  return { title, order: value, cell: (row) => mark(row) + show(value(row)) };
}

/**
 * @template Row
 * @param {string} title @param {(row: Row) => string} name @returns {Column<Row>}
 */
const nameColumn = (title, name) =>
  ({ title, kind: "name", order: name, cell: (row) => symbol(name(row)) });

/**
 * A time, and its share of `whole`.
 * @template Row
 * @param {string} title @param {(row: Row) => Maybe} value @param {Maybe} whole
 * @param {(row: Row) => boolean | undefined} [estimated]
 * @param {(row: Row) => Maybe} [uncertainty]
 * @returns {Column<Row>}
 */
function shareColumn(title, value, whole, estimated, uncertainty) {
  const plain = numberColumn(title, value, showTime, estimated, uncertainty);
  return {
    ...plain,
    cell: (row) => withBar(String(plain.cell(row)), whole ? (value(row) ?? 0) / whole : 0),
  };
}

/**
 * What to put before a figure.
 * @param {Maybe} value @param {Maybe} uncertainty @param {boolean} [estimated]
 */
const markOf = (value, uncertainty, estimated) =>
  (value == null ? "" : value < (uncertainty ?? 0) ? "?" : estimated ? "~" : "");

/**
 * Whether a call that sampling passed over can have been longer than the longest one timed.
 * @param {boolean} estimated @param {Maybe} maxNs @param {Maybe} stallNs
 */
const maxIsOfSample = (estimated, maxNs, stallNs) => estimated && (maxNs ?? 0) < (stallNs ?? Infinity);

/** Unknown values go last either way. @param {Maybe | string} a @param {Maybe | string} b */
function compareCells(a, b, rising = true) {
  if (a == null || b == null) return Number(a == null) - Number(b == null);
  const order = typeof a === "string" ? a.localeCompare(String(b), "en", { numeric: true })
    : a - Number(b);
  return rising ? order : -order;
}

/**
 * @template Row
 * @param {Row[]} rows @param {Column<Row>[]} columns @param {TableOptions<Row>} options
 */
function table(rows, columns, { most = 10, choose, open } = {}) {
  const body = element("tbody");
  const sorted = [...rows];
  /** @type {Map<Row, HTMLTableRowElement[]>} */
  const built = new Map();

  /** @param {Row} row @param {HTMLTableRowElement[]} lines @param {HTMLElement} control */
  function activate(row, lines, control) {
    if (open) {
      if (lines.length > 1) lines.pop()?.remove();
      else lines.push(element("tr", { class: "opened" },
        element("td", { colspan: String(columns.length) }, open(row))));
      lines[0].after(...lines.slice(1));
      control.setAttribute("aria-expanded", String(lines.length > 1));
      return;
    }
    for (const [other, [line]] of built) {
      line.classList.toggle("chosen", other === row);
      line.querySelector("button")?.setAttribute("aria-pressed", String(other === row));
    }
    choose?.(row);
  }

  /** @param {Row} row */
  function linesOf(row) {
    const known = built.get(row);
    if (known) return known;
    const cells = columns.map((column) =>
      element("td", { class: column.kind ?? "number" }, column.cell(row)));
    const lines = [element("tr", {}, ...cells)];
    built.set(row, lines);
    if (choose || open) {
      const state = open ? "aria-expanded" : "aria-pressed";
      const control = element("button", { type: "button", [state]: "false" }, ...cells[0].childNodes);
      cells[0].append(control);
      lines[0].classList.add("active");
      lines[0].addEventListener("click", () => activate(row, lines, control));
    }
    return lines;
  }

  const fill = () => body.replaceChildren(...sorted.slice(0, most).flatMap(linesOf));

  const headings = columns.map(({ title, order, kind }) => {
    const heading = element("th", { scope: "col", class: kind ?? "number" });
    heading.append(!order ? title : button(title, () => {
      const now = heading.getAttribute("aria-sort");
      const rising = now ? now === "descending" : Boolean(kind);
      headings.forEach((each) => each.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
      sorted.sort((a, b) => compareCells(order(a), order(b), rising));
      fill();
    }));
    return heading;
  });

  const more = button(`Show all ${showCount(rows.length)}`, () => {
    const first = sorted[most];
    most = Infinity;
    fill();
    more.remove();
    linesOf(first)[0].querySelector("button")?.focus();
  });
  more.className = "more";

  fill();
  body.querySelector("button")?.click();
  const head = element("thead", {}, element("tr", {}, ...headings));
  return box("table", element("table", {}, head, body), rows.length > most && more);
}
