// Figures before and after the passes. Each table names where its figures come from.

import { formatCount, html } from "./dom.js";
import { plainTable } from "./table.js";

/** @import { Child, Column, Figures, Kernel, Mean, Metric, Review } from "./types" */

const MOST_KERNEL_CARDS = 60;

/** @param {string} source */
export function sourceLabel(source) {
  return html("span", { class: "source" }, source);
}

/** Colour is not the only sign: the arrow says which way it went. @param {Metric} metric @param {number} ratio @param {Child} text */
function judged(metric, ratio, text) {
  if (Math.abs(ratio - 1) < 0.0005) return text;
  const verdict = ratio > 1 === metric.higher_is_better ? "better" : "worse";
  return html("span", { class: verdict, title: verdict }, text, ratio > 1 ? " ▲" : " ▼");
}

/** @param {Metric} metric @param {Figures} figures @returns {Child} */
function afterValue(metric, figures) {
  const [before, after] = [figures.before?.[metric.name], figures.after[metric.name]];
  const isComparable = before !== undefined && after !== undefined && before !== after;
  return isComparable ? judged(metric, after / before, after) : formatCount(after);
}

/** One cell: the value, after the earlier one if that differs. @param {Metric} metric @param {Figures} figures @returns {Child} */
export function changeCell(metric, figures) {
  const before = figures.before?.[metric.name];
  const differs = before !== undefined && before !== figures.after[metric.name];
  return [differs && html("span", { class: "quiet" }, before, " → "), afterValue(metric, figures)];
}

/** @param {Review} review */
export function meansTable({ totals, metrics, targets }) {
  /** @param {Mean} mean */
  const ratio = (mean) => {
    const metric = metrics.find(({ name }) => name === mean.metric);
    return metric && mean.geometric_mean !== null
      ? judged(metric, mean.geometric_mean, `${mean.geometric_mean.toFixed(3)}×`)
      : "–";
  };
  /** @type {Column<Mean>[]} */
  const columns = [
    { title: "Figure", key: (mean) => mean.label },
    { title: "Target", key: (mean) => mean.target },
    { title: "Geometric mean", key: (mean) => mean.geometric_mean ?? undefined, cell: ratio, isNumber: true },
    { title: "Pairs", key: (mean) => mean.count, isNumber: true },
    { title: "Sum before", key: (mean) => mean.sum_before, isNumber: true },
    { title: "Sum after", key: (mean) => mean.sum_after, isNumber: true },
    { title: "Source", key: (mean) => mean.provenance, cell: (mean) => sourceLabel(mean.provenance) },
  ];
  return plainTable(
    "geometric means",
    columns.filter(({ title }) => title !== "Target" || targets.length > 1),
    totals.means,
  );
}

/** @param {Child} title @param {Metric[]} metrics @param {Figures} figures @param {Child} more */
export function figureCard(title, metrics, figures, more = null) {
  /** @type {Column<Metric>[]} */
  const columns = [
    { title: "Figure", key: (metric) => metric.label },
    { title: "Before", key: (metric) => figures.before?.[metric.name], isNumber: true },
    {
      title: "After",
      key: (metric) => figures.after[metric.name],
      cell: (metric) => afterValue(metric, figures),
      isNumber: true,
    },
  ];
  const table = plainTable(
    "figures",
    columns,
    metrics.filter(({ name }) => name in figures.after),
  );
  return html("article", { class: "card" }, html("h4", {}, title), sourceLabel(figures.provenance), table, more);
}

/** @param {Metric[]} metrics @param {Kernel} kernel */
function kernelCard(metrics, kernel) {
  const { bound_before: before, bound_after: after, replaces } = kernel;
  const looks =
    after &&
    html("p", {}, "Looks ", html("strong", {}, after), before && before !== after && `, and was ${before}`, ".");
  const fused =
    replaces.length > 0 &&
    html(
      "p",
      { class: "quiet" },
      `Fused from ${replaces.join(", ")}. “Before” has the sum of their instructions, and the worst of the rest.`,
    );
  return figureCard(
    [html("code", {}, kernel.name), " ", html("span", { class: "quiet" }, kernel.target)],
    metrics,
    kernel,
    [looks, fused],
  );
}

/** @param {Metric[]} metrics @param {Kernel[]} kernels @returns {Child} */
export function kernelCards(metrics, kernels) {
  const [shown, rest] = [kernels.slice(0, MOST_KERNEL_CARDS), kernels.slice(MOST_KERNEL_CARDS)];
  const more = html("details", {}, html("summary", {}, rest.length, " more"));
  more.addEventListener("toggle", () => more.append(html("div", {}, kernelCards(metrics, rest))), { once: true });
  return [
    html(
      "div",
      { class: "cards" },
      shown.map((kernel) => kernelCard(metrics, kernel)),
    ),
    rest.length > 0 && more,
  ];
}
