// One finding, as the command line words it.

import { html, prose } from "./dom.js";

/** @import { Finding, Place } from "./types" */

/** @param {Place} place */
export function placeName({ file, line, column }) {
  return line ? `${file}:${line}:${column}` : file;
}

/** @param {Finding} finding */
export function findingBox(finding) {
  return html(
    "div",
    { class: `finding ${finding.severity}` },
    html("strong", {}, `${finding.severity}[${finding.id}]`),
    " ",
    prose(finding.message),
    " ",
    html("span", { class: "quiet" }, placeName(finding)),
    html("div", {}, "Help: ", prose(finding.advice)),
  );
}
