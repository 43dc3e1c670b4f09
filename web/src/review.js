// The views of a review, which the report and the local page share.

import { comparison } from "./comparison.js";
import { button, counted, fill, formatCount, html, prose } from "./dom.js";
import { changeCell, figureCard, kernelCards, meansTable, sourceLabel } from "./figures.js";
import { findingBox } from "./findings.js";
import { graphView } from "./graph.js";
import { withHistory } from "./history.js";
import { plainTable, sortableTable } from "./table.js";

/** @import { Child, Column, Destination, Detail, Kernel, PortedFile, Review, Time } from "./types" */
/** @typedef {(label: Child, file: PortedFile, kernel?: Kernel) => Child} Link */

const KERNEL_COLUMNS = new Map([
  ["vgprs", "VGPRs"],
  ["sgprs", "SGPRs"],
  ["spills", "Spills"],
  ["lds_bytes", "LDS bytes"],
  ["occupancy", "Occupancy"],
  ["instructions", "Instructions"],
]);

/** @param {"h2" | "h3"} level @param {string} title @param {Child[]} content */
function section(level, title, ...content) {
  return html("section", {}, html(level, {}, title), content);
}

/** Where room is short, its start is cut, so that the name stays. @param {PortedFile} file */
function pathLabel({ source }) {
  return html("span", { class: "clipped path", title: source }, html("bdi", { dir: "ltr" }, source));
}

/** @param {Review} review */
function totalsList({ totals }) {
  /** @type {(part: number, whole: number) => Child} */
  const share = (part, whole) => [part, html("small", { class: "quiet" }, " of ", whole)];
  /** @type {[string, Child, string?][]} */
  const items = [
    ["Files", formatCount(totals.files)],
    ["Lines changed", share(totals.changed_lines, totals.lines)],
    ["Lines added", formatCount(totals.added_lines)],
    ["Kernels compiled", formatCount(totals.kernels)],
    ["Launches fused", share(totals.fused_launches, totals.launches)],
    ["Errors", formatCount(totals.errors), totals.errors ? "error" : ""],
    ["Warnings", formatCount(totals.warnings), totals.warnings ? "warning" : ""],
  ];
  return html(
    "dl",
    { class: "totals" },
    items.map(([name, value, grade]) => html("div", { class: grade }, html("dt", {}, name), html("dd", {}, value))),
  );
}

/** @param {Review} review @param {Link} link */
function fileTable(review, link) {
  /** @type {(title: string, key: (file: PortedFile) => number, grade?: string) => Column<PortedFile>} */
  const count = (title, key, grade) => ({
    title,
    key,
    cell: (file) => html("span", { class: key(file) > 0 && grade }, key(file)),
    isNumber: true,
  });
  return sortableTable(
    "files",
    [
      { title: "File", key: (file) => file.source, cell: (file) => link(pathLabel(file), file) },
      count("Errors", (file) => file.errors, "error"),
      count("Warnings", (file) => file.warnings, "warning"),
      count("Lines", (file) => file.lines),
      count("Changed", (file) => file.changed_lines),
      count("Added", (file) => file.added_lines),
      count("Kernels", (file) => new Set(file.kernels.map(({ symbol }) => symbol)).size),
      count("Launches", (file) => file.launches),
      count("Fused", (file) => file.fused_launches),
    ],
    worstFirst(review.files),
  );
}

/** @param {PortedFile[]} files */
function worstFirst(files) {
  const rank = (/** @type {PortedFile} */ file) => (file.errors ? 0 : file.warnings ? 1 : file.kernels.length ? 2 : 3);
  return [...files].sort((a, b) => rank(a) - rank(b));
}

/** @param {Review} review @param {Link} link */
function kernelTable({ files, metrics, targets }, link) {
  const rows = files.flatMap((file) => file.kernels.map((kernel) => ({ file, kernel })));
  /** @type {Column<{ file: PortedFile, kernel: Kernel }>[]} */
  const columns = [
    {
      title: "Kernel",
      key: ({ kernel }) => kernel.name,
      cell: ({ file, kernel }) =>
        link(html("code", { class: "clipped", title: kernel.name }, kernel.name), file, kernel),
    },
    { title: "File", key: ({ file }) => file.source, cell: ({ file }) => link(pathLabel(file), file) },
  ];
  if (targets.length > 1) columns.push({ title: "Target", key: ({ kernel }) => kernel.target });
  for (const metric of metrics) {
    const title = KERNEL_COLUMNS.get(metric.name);
    if (title)
      columns.push({
        title,
        key: ({ kernel }) => kernel.after[metric.name],
        cell: ({ kernel }) => changeCell(metric, kernel),
        isNumber: true,
      });
  }
  columns.push({ title: "Looks", key: ({ kernel }) => kernel.bound_after ?? undefined });
  const lead = () =>
    html(
      "p",
      { class: "quiet" },
      "Before → after the passes, where they differ. ",
      sourceLabel(rows[0].kernel.provenance),
    );
  return rows.length > 0 && section("h2", "Kernels", lead(), sortableTable("kernels", columns, rows));
}

/** @param {Review} review */
function meansSection(review) {
  const lead =
    "Each is after the passes over before them. Fused kernels are left out, and a pair with a zero is in the sums alone. " +
    "These are counts, so none of them is a speed-up.";
  return (
    review.totals.means.length > 0 &&
    section("h2", "Against --passes none", html("p", { class: "quiet" }, lead), meansTable(review))
  );
}

/** @param {Review} review */
function timesSection({ times }) {
  /** @type {(title: string, key: (row: Time) => number, digits: number) => Column<Time>} */
  const figure = (title, key, digits) => ({ title, key, cell: (row) => key(row).toFixed(digits), isNumber: true });
  /** @type {Column<Time>[]} */
  const columns = [
    { title: "Launch", key: (row) => row.launch, isNumber: true },
    { title: "Kernels", key: (row) => row.kernels, cell: (row) => html("code", { class: "wraps" }, row.kernels) },
    { title: "Build", key: (row) => row.build },
    { title: "Passes", key: (row) => row.passes },
    figure("Median (µs)", (row) => row.median, 1),
    { title: "Quartiles", key: (row) => row.quartiles.map((time) => time.toFixed(1)).join(" to "), isNumber: true },
    figure("Ratio", (row) => row.ratio, 2),
    figure("GB/s", (row) => row.gigabytes_per_second, 0),
  ];
  const lead = "Measured by waveport-time, on the builds that it was given. A ratio is over the first build.";
  return [...new Set(times.map((row) => row.gpu))].map((gpu) => {
    const rows = times.filter((row) => row.gpu === gpu);
    return section("h2", `Times on ${gpu}`, html("p", { class: "quiet" }, lead), plainTable("times", columns, rows));
  });
}

/** @param {Detail["remarks"]} remarks */
function remarksView(remarks) {
  /** @type {Column<Detail["remarks"][number]>[]} */
  const columns = [
    { title: "Pass", key: ({ pass }) => pass, cell: ({ pass }) => html("code", {}, pass) },
    {
      title: "Remark",
      key: ({ message }) => message,
      cell: ({ message }) => html("span", { class: "wraps" }, prose(message)),
    },
  ];
  const [applied, held] = [true, false].map((wanted) => remarks.filter((remark) => remark.applied === wanted));
  return [
    applied.length
      ? plainTable("changes", columns, applied)
      : html("p", { class: "quiet" }, "No pass changed this file."),
    held.length > 0 &&
      html(
        "details",
        {},
        html("summary", {}, `What held them back: ${counted(held.length, "remark")}`),
        plainTable("obstacles", columns, held),
      ),
  ];
}

/** @param {Review} review @param {PortedFile} file @param {Detail | undefined} detail @param {number} [row] @returns {Child} */
function fileView({ metrics }, file, detail, row) {
  const guess =
    "Whether a kernel looks memory-bound or compute-bound is a guess from its instructions for each byte that it moves.";
  return [
    html("h2", { tabindex: -1 }, file.source),
    detail && comparison(file, detail, row),
    detail && detail.graph.launches.length > 0 && section("h3", "Fusion graph", graphView(detail.graph)),
    detail && detail.remarks.length > 0 && section("h3", "Passes", remarksView(detail.remarks)),
    file.kernels.length > 0 &&
      section(
        "h3",
        "Kernels, before and after the passes",
        html("p", { class: "quiet" }, guess),
        kernelCards(metrics, file.kernels),
      ),
    file.run &&
      section(
        "h3",
        "One run of the program",
        html("div", { class: "cards" }, figureCard("All launches", metrics, file.run)),
      ),
  ];
}

/** @param {Review} review @param {(index: number) => Detail | undefined} detailOf @returns {Child} */
export function reviewView(review, detailOf) {
  const panel = html("section", { id: "file" });
  const show = (/** @type {Destination} */ { file, row }) =>
    fill(panel, fileView(review, review.files[file], detailOf(file), row));
  const showAsStep = withHistory(show);
  const go = (/** @type {Destination} */ destination) => {
    showAsStep(destination);
    const start = panel.querySelector("#wanted") ?? panel.querySelector("h2");
    if (start instanceof HTMLElement) start.focus({ preventScroll: true });
    start?.scrollIntoView();
  };
  /** @type {Link} */
  const link = (label, file, kernel) =>
    button(label, () => go(kernel?.definition ?? { file: review.files.indexOf(file) }), { class: "link" });
  for (const file of worstFirst(review.files).slice(0, 1)) show({ file: review.files.indexOf(file) });
  const opening = [
    totalsList(review),
    review.notes.map((note) => html("p", { class: "finding note" }, prose(note))),
    review.findings.map(findingBox),
    timesSection(review),
  ];
  // One file needs no list of files, and is what the reader came for.
  if (review.files.length === 1) return [opening, panel, meansSection(review), kernelTable(review, link)];
  return [
    opening,
    meansSection(review),
    section("h2", "Files", fileTable(review, link)),
    kernelTable(review, link),
    panel,
  ];
}
