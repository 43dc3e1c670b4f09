// Says in a line or two how a job went.

import { counted, html, prose } from "./dom.js";
import { findingBox, placeName } from "./findings.js";

/** @import { Child, Result, Verification } from "./types" */

const VERDICTS = {
  agree: ["success", "Verified against the CUDA on the CPU device"],
  differ: ["error", "The results differ from the CUDA's"],
  inconclusive: ["warning", "Compiled, but could not be verified"],
  "not-built": ["error", "Not verified"],
  skipped: ["note", "Compiled, and not verified"],
};

const WHERE_ERRORS_ARE =
  ". Each stands beside its line below. Options that the help names are those of `waveport compile`: " +
  "here, paste a header's text in place of its `#include`, and set a macro with `#define`.";

/** @param {string} grade @param {string} title @param {Child[]} rest */
export function notice(grade, title, ...rest) {
  return html("div", { class: `finding ${grade}` }, html("strong", {}, title), rest);
}

/** @param {Verification} verification */
function verdictNotice({ status, message, places, notes, findings, exit_code, output }) {
  const [usual, title] = VERDICTS[status];
  const grade = status === "agree" && exit_code ? "warning" : usual;
  return notice(
    grade,
    title,
    ": ",
    prose(message),
    ".",
    places.map((place) =>
      html("div", {}, `${placeName(place)}, ${place.label}: `, html("code", {}, place.source_line.trim())),
    ),
    notes.map((note) => html("div", {}, prose(note))),
    findings.map(findingBox),
    output !== null &&
      html(
        "details",
        {},
        html("summary", {}, `The program's output, with exit status ${exit_code}`),
        html("pre", {}, output),
      ),
  );
}

/** @param {Result} result @param {Child} offer */
export function noKernelNotice({ success }, offer) {
  const title = success ? "This code has no kernel" : "This text has no kernel, and does not compile as CUDA";
  return notice("warning", title, prose(". A kernel is a `__global__` function. The HIP is left as it was. "), offer);
}

/** @param {Result} result @returns {Child} */
export function resultNotice({ success, findings, verification }) {
  const [errors, warnings] = ["error", "warning"].map((grade) => findings.filter(({ severity }) => severity === grade));
  const first = errors.slice(0, 3).map(findingBox);
  if (verification) return [verdictNotice(verification), first];
  if (!success)
    return [notice("error", `The port has ${counted(errors.length, "error")}`, prose(WHERE_ERRORS_ARE)), first];
  const title = `Ported and compiled${warnings.length ? `, with ${counted(warnings.length, "warning")}` : ""}`;
  return notice(
    warnings.length ? "warning" : "success",
    title,
    ". It has not been run: “Recompile and verify” does that for a whole program.",
  );
}
