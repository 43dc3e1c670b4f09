// The fusion graph as a picture. Launches run down the page, and each edge's words stand above the launch it ends at.

import { button, counted, fill, html, scroller, svg } from "./dom.js";

/** @import { Edge, Graph, Launch } from "./types" */

const MOST_LAUNCHES = 100;
/** In pixels, but for `columns`, which is in letters of the 12-pixel monospace font. */
const SIZE = { letter: 7.3, line: 16, node: 42, nodeWidth: 380, stem: 28, lane: 12, lanes: 8, pad: 10, columns: 100 };

/** @param {string} text @param {number} columns */
function wrapped(text, columns) {
  return text.match(new RegExp(`\\S.{0,${columns - 1}}(?=\\s|$)|\\S{${columns}}`, "gu")) ?? [];
}

/** @param {string} text @param {number} columns @param {boolean} keepsEnd */
function shortened(text, columns, keepsEnd) {
  if (text.length <= columns) return text;
  return keepsEnd ? `…${text.slice(1 - columns)}` : `${text.slice(0, columns - 1)}…`;
}

/** @param {Edge} edge */
function edgeWords({ from, to, dependences, reason }) {
  const ties = dependences.join("; ") || "independent";
  const kind = reason === null ? "fused" : "apart";
  const outcome = reason === null ? "fused" : `not fused: ${reason}`;
  const texts =
    from + 1 === to
      ? [
          [ties, "quiet"],
          [outcome, kind],
        ]
      : [[`from ${from + 1}, ${ties}; ${outcome}`, "quiet"]];
  return texts.flatMap(([text, style]) =>
    wrapped(text.replaceAll("`", ""), SIZE.columns).map((line) => ({ line, style })),
  );
}

/** @param {Launch} launch @param {number} index @param {number} x @param {number} y */
function node({ kernel, place }, index, x, y) {
  const columns = Math.floor((SIZE.nodeWidth - 2 * SIZE.pad) / SIZE.letter);
  const name = `${index + 1}. ${kernel ?? "a kernel that is not known"}`;
  return svg(
    "g",
    {},
    svg("title", {}, `${name} at ${place}`),
    svg("rect", { class: "node", x, y, width: SIZE.nodeWidth, height: SIZE.node, rx: 6 }),
    svg("text", { class: "name", x: x + SIZE.pad, y: y + 17 }, shortened(name, columns, false)),
    svg("text", { class: "quiet", x: x + SIZE.pad, y: y + 33 }, shortened(place, columns, true)),
  );
}

/** Neighbours are joined straight down, and others by a bracket on the left. @param {Edge} edge @param {number} x @param {number[]} tops */
function arrow({ from, to, reason }, x, tops) {
  const reach = SIZE.pad + SIZE.lane * Math.min(to - from, SIZE.lanes);
  const d =
    from + 1 === to
      ? `M${x + SIZE.stem} ${tops[from] + SIZE.node} V${tops[to] - 1} m-4 -7 l4 7 l4 -7`
      : `M${x} ${tops[from] + 28} h${-reach} V${tops[to] + 14} H${x - 1} m-7 -4 l7 4 l-7 4`;
  return svg("path", { class: reason === null ? "fused" : "apart", d });
}

/** @param {Launch[]} launches @param {Edge[]} edges */
function picture(launches, edges) {
  const x =
    3 * SIZE.pad + SIZE.lane * edges.reduce((most, { from, to }) => Math.max(most, Math.min(to - from, SIZE.lanes)), 0);
  const width = x + SIZE.stem + 3 * SIZE.pad + SIZE.columns * SIZE.letter;
  /** @type {Edge[][]} */
  const incoming = launches.map(() => []);
  edges.forEach((edge) => incoming[edge.to].unshift(edge));
  /** @type {number[]} */
  const tops = [];
  const [boxes, drawn] = [svg("g"), svg("g")];
  let [y, groupTop] = [0, 0];
  launches.forEach((launch, index) => {
    for (const { line, style } of incoming[index].flatMap(edgeWords)) {
      drawn.append(svg("text", { class: style, x: x + SIZE.stem + SIZE.pad, y: (y += SIZE.line) }, line));
    }
    y += SIZE.pad + 2;
    if (launch.fused_kernel && launches[index - 1]?.group !== launch.group) {
      groupTop = y;
      const title = shortened(`one kernel: ${launch.fused_kernel}`, SIZE.columns, false);
      drawn.append(svg("text", { class: "name fused", x: x + SIZE.stem + SIZE.pad, y: y + SIZE.line }, title));
      y += SIZE.line + SIZE.pad;
    }
    tops.push(y);
    drawn.append(node(launch, index, x, y));
    y += SIZE.node + 2;
    if (launch.fused_kernel && launches[index + 1]?.group !== launch.group) {
      y += SIZE.pad;
      boxes.append(
        svg("rect", { class: "group", x: x - SIZE.pad, y: groupTop, width: width - x, height: y - groupTop, rx: 8 }),
      );
    }
  });
  const size = {
    class: "graph",
    width,
    height: y + SIZE.pad,
    role: "group",
    "aria-label": "launches and their dependences",
  };
  return scroller(
    "fusion graph",
    svg(
      "svg",
      size,
      boxes,
      edges.map((edge) => arrow(edge, x, tops)),
      drawn,
    ),
  );
}

/** @param {Graph} graph */
export function graphView({ launches, edges }) {
  const view = html(
    "div",
    {},
    picture(
      launches.slice(0, MOST_LAUNCHES),
      edges.filter(({ to }) => to < MOST_LAUNCHES),
    ),
  );
  if (launches.length > MOST_LAUNCHES) {
    view.append(
      button(`Show all ${counted(launches.length, "launch", "launches")}`, () => fill(view, picture(launches, edges))),
    );
  }
  return view;
}
