// Tables. A long one is sorted, filtered and drawn a page at a time.

import { button, fill, formatCount, html, scroller } from "./dom.js";

/** @import { Child, Column } from "./types" */

const PAGE_ROWS = 20;
const collator = new Intl.Collator("en", { numeric: true });

/** @template T @param {Column<T>[]} columns @param {T} row */
function tableRow(columns, row) {
  const cells = columns.map(({ cell, key, isNumber }) =>
    html("td", { class: isNumber && "number" }, (cell ?? key)(row) ?? "–"),
  );
  return html("tr", {}, cells);
}

/** @template T @param {Column<T>} column @param {Child} label */
function heading(column, label = column.title) {
  return html("th", { scope: "col", class: column.isNumber && "number" }, label);
}

/** @template T @param {string} label @param {Column<T>[]} columns @param {T[]} rows */
export function plainTable(label, columns, rows) {
  const head = html(
    "thead",
    {},
    html(
      "tr",
      {},
      columns.map((column) => heading(column)),
    ),
  );
  return scroller(
    label,
    html(
      "table",
      {},
      head,
      html(
        "tbody",
        {},
        rows.map((row) => tableRow(columns, row)),
      ),
    ),
  );
}

/** Rows without a value come last, whichever way the rest go. @template T @param {Column<T>} column @param {number} sign */
function ordering({ key }, sign) {
  return (/** @type {T} */ first, /** @type {T} */ second) => {
    const [a, b] = [key(first), key(second)];
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    return sign * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b)));
  };
}

/** @template T @param {string} label @param {Column<T>[]} columns @param {T[]} all */
export function sortableTable(label, columns, all) {
  const rows = [...all];
  let first = 0;
  const body = html("tbody");
  const position = html("span", { "aria-live": "polite" });
  const filter = html("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": `Filter the ${label}`,
    input: () => show(0),
  });
  const back = button("Previous", () => show(first - PAGE_ROWS));
  const next = button("Next", () => show(first + PAGE_ROWS));

  /** @param {number} start */
  function show(start) {
    const wanted = filter.value.toLowerCase();
    const texts = columns.filter((column) => !column.isNumber);
    const kept = wanted
      ? rows.filter((row) =>
          texts.some(({ key }) =>
            String(key(row) ?? "")
              .toLowerCase()
              .includes(wanted),
          ),
        )
      : rows;
    if (start < 0 || (start > 0 && start >= kept.length)) return;
    first = start;
    const end = Math.min(first + PAGE_ROWS, kept.length);
    fill(
      body,
      kept.slice(first, end).map((row) => tableRow(columns, row)),
    );
    position.textContent = kept.length
      ? `${formatCount(first + 1)}–${formatCount(end)} of ${formatCount(kept.length)}`
      : "Nothing matches";
    // A button that is disabled outright would lose the keyboard's focus.
    back.setAttribute("aria-disabled", String(first === 0));
    next.setAttribute("aria-disabled", String(end === kept.length));
  }

  const headings = columns.map((column) =>
    heading(
      column,
      button(column.title, () => sortBy(column)),
    ),
  );

  /** @param {Column<T>} column */
  function sortBy(column) {
    const own = headings[columns.indexOf(column)];
    const current = own.getAttribute("aria-sort");
    const isDescending = current ? current === "ascending" : Boolean(column.isNumber);
    headings.forEach((each) => each.removeAttribute("aria-sort"));
    own.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    rows.sort(ordering(column, isDescending ? -1 : 1));
    show(0);
  }

  show(0);
  const table = html("table", {}, html("thead", {}, html("tr", {}, headings)), body);
  return html(
    "div",
    {},
    all.length > PAGE_ROWS && html("div", { class: "bar" }, filter, position, back, next),
    scroller(label, table),
  );
}
