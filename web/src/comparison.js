// CUDA and HIP side by side, with each finding under its line.

import { button, counted, html } from "./dom.js";
import { findingBox } from "./findings.js";

/** @import { Detail, Finding, PortedFile, Row } from "./types" */
/** @typedef {{ row: Row, numbers: number[], findings: Finding[][], isWanted?: boolean }} Line Each pair is CUDA's, then HIP's. */

const CONTEXT_LINES = 3;
/** A file this short is shown whole. */
const FOLD_FROM = 80;
const MOST_LINES_AT_ONCE = 2000;
/** How many lines are unfolded from one that the reader has asked for. */
const WANTED_LINES = 40;

/** Gives the lines, and the findings that belong to none. @param {PortedFile} file @param {Detail} detail */
function numbered(file, { rows, findings }) {
  /** @type {Line[][]} */
  const sides = [[], []];
  const lines = rows.map((row) => {
    /** @type {Line} */
    const line = { row, numbers: [], findings: [[], []] };
    line.numbers = sides.map((side, at) => (typeof row === "string" || row[at] ? side.push(line) : 0));
    return line;
  });
  const unplaced = findings.filter((finding) => {
    const at = finding.file === file.source ? 0 : 1;
    return !sides[at][finding.line - 1]?.findings[at].push(finding);
  });
  return { lines, unplaced };
}

/** @param {Line} line */
function lineRows({ row, numbers, findings, isWanted }) {
  const cells = numbers.map((number, at) => {
    const pieces = typeof row === "string" ? [row] : row[at];
    const kind = typeof row === "string" ? "" : pieces ? ["removed", "added"][at] : "absent";
    const text = pieces?.map((piece, index) => (index % 2 && piece ? html(at ? "ins" : "del", {}, piece) : piece));
    return [
      html("td", { class: `line ${kind}` }, number > 0 && String(number)),
      html("td", { class: `code ${kind}` }, text),
    ];
  });
  const boxes = findings.map((side) => html("td", { colspan: 2 }, side.map(findingBox)));
  const attributes = isWanted ? { id: "wanted", tabindex: -1 } : {};
  return [
    html("tr", { class: typeof row === "string" && "same", ...attributes }, cells),
    ...(findings.flat().length ? [html("tr", { class: "findings" }, boxes)] : []),
  ];
}

/** A button in place of `lines`. @param {Line[]} lines @param {string} what @param {(lines: Line[]) => Element[]} draw */
function fold(lines, what, draw) {
  const row = html("tr", { class: "fold" });
  const unfold = () => {
    const rows = draw(lines);
    row.replaceWith(...rows);
    rows[0].setAttribute("tabindex", "-1");
    if (rows[0] instanceof HTMLElement) rows[0].focus({ preventScroll: true });
  };
  row.append(html("td", { colspan: 4 }, button(`Show ${counted(lines.length, what)}`, unfold)));
  return row;
}

/** @param {Line[]} lines @returns {Element[]} */
function inFull(lines) {
  const rest = lines.slice(MOST_LINES_AT_ONCE);
  return [
    ...lines.slice(0, MOST_LINES_AT_ONCE).flatMap(lineRows),
    ...(rest.length ? [fold(rest, "unchanged line", inFull)] : []),
  ];
}

/** @param {Line[]} lines @returns {Element[]} */
function folded(lines) {
  const stands = lines.map(({ row, findings }) => typeof row !== "string" || findings.flat().length > 0);
  const wanted = lines.findIndex(({ isWanted }) => isWanted);
  if (wanted >= MOST_LINES_AT_ONCE)
    return [fold(lines.slice(0, wanted), "earlier line", folded), ...folded(lines.slice(wanted))];
  if (wanted >= 0) stands.fill(true, wanted, wanted + WANTED_LINES);
  const isShown = (/** @type {number} */ at) =>
    stands.slice(Math.max(at - CONTEXT_LINES, 0), at + CONTEXT_LINES + 1).includes(true);
  const rows = [];
  for (let at = 0; at < lines.length;) {
    if (rows.length >= MOST_LINES_AT_ONCE) return [...rows, fold(lines.slice(at), "more line", folded)];
    let end = at;
    while (end < lines.length && !isShown(end)) end += 1;
    const isFolded = end - at > CONTEXT_LINES;
    rows.push(...(isFolded ? [fold(lines.slice(at, end), "unchanged line", inFull)] : lineRows(lines[at])));
    at = isFolded ? end : at + 1;
  }
  return rows;
}

/** @param {PortedFile} file @param {Detail} detail @param {number} [wanted] The row that gets the id `wanted`. */
export function comparison(file, detail, wanted) {
  const { lines, unplaced } = numbered(file, detail);
  if (wanted !== undefined) lines[wanted].isWanted = true;
  const columns = html(
    "colgroup",
    {},
    [0, 1].map(() => [html("col", { class: "line" }), html("col")]),
  );
  const head = html(
    "tr",
    {},
    [file.source, file.output].map((name) => html("th", { colspan: 2, scope: "colgroup" }, name)),
  );
  const body = html("tbody", {}, lines.length < FOLD_FROM ? inFull(lines) : folded(lines));
  return [unplaced.map(findingBox), html("table", { class: "comparison" }, columns, html("thead", {}, head), body)];
}
