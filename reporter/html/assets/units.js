// Numbers for people, spelled as in the text report. An unknown value is a dash, never a zero.

/** @typedef {number | null | undefined} Maybe */

const UNKNOWN = "\u2013";

/** @param {Maybe} value @param {number} step @param {string[]} units */
function showScaled(value, step, units) {
  if (value == null) return UNKNOWN;
  let unit = 0;
  for (; unit + 1 < units.length && Math.abs(value) >= step - 0.5; unit++) value /= step;
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 || size === 0 ? 0 : size >= 9.995 ? 1 : 2) + units[unit];
}

/** Without the zeros of "1.00 ms". @param {string} text */
const terse = (text) => text.replace(/(\.\d*?)0+(?!\d)/, "$1").replace(/\.(?!\d)/, "");

/** @param {Maybe} ns */
const showTime = (ns) => showScaled(ns, 1000, [" ns", " \u00b5s", " ms", " s"]);

/** @param {Maybe} bytes */
const showBytes = (bytes) => (bytes != null && bytes < 1024 ? `${Math.round(bytes)} B`
  : showScaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]));

/** @param {Maybe} amount */
const showAmount = (amount) =>
  amount && Math.abs(amount) < 0.1
    ? amount.toPrecision(2)
    : terse(showScaled(amount, 1000, ["", "k", "M", "G", "T"]));

/** @param {Maybe} count */
const showCount = (count) => (count == null ? UNKNOWN : Math.round(count).toLocaleString("en-US"));

/** @param {Maybe} share */
function showShare(share) {
  if (share == null || !Number.isFinite(share)) return UNKNOWN;
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(share * 100).toFixed(share >= 0.9995 || share === 0 ? 0 : 1)}%`;
}

/** @param {number} count @param {string} one */
const showMany = (count, one, many = `${one}s`) => `${showCount(count)} ${count === 1 ? one : many}`;

/** @template T @param {T[]} items @param {(item: T) => Maybe} value */
const sumOf = (items, value) => items.reduce((sum, item) => sum + (value(item) ?? 0), 0);

/** @param {number[]} values */
const leastOf = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);

/** @param {number[]} values */
const mostOf = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
