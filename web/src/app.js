// The local page: CUDA goes in on the left, and HIP comes out on the right.

import { call, jobEvents } from "./client.js";
import { byId, fill, html, prose } from "./dom.js";
import { numberLines } from "./gutter.js";
import { notice, resultNotice } from "./outcome.js";
import { reviewView } from "./review.js";
import { offerThemes } from "./theme.js";

/** @import { Child, Example, Health, Result, Review } from "./types" */

const ui = {
  cuda: byId("cuda", HTMLTextAreaElement),
  hip: byId("hip", HTMLTextAreaElement),
  name: byId("name", HTMLInputElement),
  file: byId("chooser", HTMLInputElement),
  tolerance: byId("tolerance", HTMLInputElement),
  sameText: byId("same-text", HTMLInputElement),
  example: byId("example", HTMLSelectElement),
  arch: byId("arch", HTMLSelectElement),
  port: byId("port", HTMLButtonElement),
  recompile: byId("recompile", HTMLButtonElement),
  download: byId("export", HTMLButtonElement),
  measure: byId("measure", HTMLButtonElement),
  cancel: byId("cancel", HTMLButtonElement),
  state: byId("state", HTMLElement),
  stages: byId("stages", HTMLElement),
  outcome: byId("outcome", HTMLElement),
  review: byId("review", HTMLElement),
};

/** The last port, and the CUDA that it came from. @type {{ cuda: string, hip: string } | undefined} */
let ported;
/** @type {AbortController | undefined} */
let running;
/** The last example or file, which can be had again. */
let loaded = "";
let largestBody = Infinity;

function isEdited() {
  return ported !== undefined && ui.hip.value !== ported.hip;
}

function refresh() {
  const isStale = ported !== undefined && ported.cuda !== ui.cuda.value;
  const [hasCuda, hasHip] = [ui.cuda, ui.hip].map(({ value }) => value.trim() !== "");
  /** @type {[HTMLButtonElement, boolean][]} */
  const ready = [
    [ui.port, hasCuda],
    [ui.recompile, hasCuda && hasHip],
    [ui.download, hasCuda && hasHip && !isStale],
    [ui.measure, true],
  ];
  // A button that is disabled outright would lose the keyboard's focus.
  ready.forEach(([control, isReady]) =>
    control.setAttribute("aria-disabled", String(!isReady || running !== undefined)),
  );
  ui.cancel.hidden = running === undefined;
  // An answer must be about the text that is on show.
  for (const input of [ui.cuda, ui.hip]) input.readOnly = running !== undefined;
  for (const input of [ui.example, ui.arch, ui.tolerance, ui.sameText]) input.disabled = running !== undefined;
  [ui.cuda, ui.hip].forEach(numberLines);
  ui.state.textContent = isStale ? "the CUDA has changed since this port" : isEdited() ? "edited" : "";
}

/** @param {Child} content */
function tell(content) {
  fill(ui.outcome, content);
}

/** A verdict on the text as it was must not stand beside the text as it is. */
function onChange() {
  for (const verdict of ui.outcome.querySelectorAll(".success, .warning")) verdict.remove();
  refresh();
}

/** @param {unknown} error */
function tellFailure(error) {
  tell(notice("error", "That did not work", ": ", prose(error instanceof Error ? error.message : String(error))));
}

/** Makes `control` start a job, one at a time. @param {HTMLElement} control @param {string} doing @param {(signal: AbortSignal) => Promise<void>} work */
function onPress(control, doing, work) {
  control.addEventListener("click", async () => {
    if (control.getAttribute("aria-disabled") === "true") return;
    const { signal } = (running = new AbortController());
    tell(notice("note busy", doing));
    refresh();
    await work(signal).catch((error) => (signal.aborted ? tell(notice("note", "Cancelled")) : tellFailure(error)));
    if (document.activeElement === ui.cancel) control.focus();
    running = undefined;
    refresh();
  });
}

function sourceRequest() {
  return { cuda_code: ui.cuda.value, kernel_name: ui.name.value, arch: ui.arch.value };
}

/** @param {Review} review */
function showReview(review) {
  fill(
    ui.review,
    reviewView(review, (index) => review.files[index].detail),
  );
}

/** @param {Result} result */
function showResult(result) {
  tell(resultNotice(result));
  showReview(result.review);
}

onPress(ui.port, "Porting…", async (signal) => {
  if (isEdited() && !confirm("A new port replaces your edits of the HIP. Go on?")) return tell(null);
  const request = sourceRequest();
  fill(ui.stages);
  for await (const event of jobEvents(await call("/port", request, signal))) {
    if (event.type === "error") throw new Error(event.error);
    if (event.type === "result") {
      ui.hip.value = event.hip_code ?? "";
      ported = { cuda: request.cuda_code, hip: ui.hip.value };
      showResult(event);
    } else {
      ui.stages.append(html("li", { class: event.type }, event.type === "stage" ? event.stage : event.pass));
    }
  }
});

onPress(ui.recompile, "Compiling the HIP, and running both programs…", async (signal) => {
  if (ui.tolerance.validity.badInput) throw new Error("the tolerance must be a number");
  const request = {
    ...sourceRequest(),
    edited_code: ui.hip.value,
    rtol: Number(ui.tolerance.value),
    compare_output: ui.sameText.checked,
  };
  showResult(await (await call("/recompile", request, signal)).json());
});

onPress(ui.download, "Making the export…", async (signal) => {
  const response = await call("/export", { ...sourceRequest(), edited_code: ui.hip.value }, signal);
  const name = response.headers.get("Content-Disposition")?.match(/"(.*)"/)?.[1] ?? "port.zip";
  const href = URL.createObjectURL(await response.blob());
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  tell(notice("note", `Exported ${name}`, isEdited() && ", with your edits", ". Its report lists any errors."));
});

onPress(ui.measure, "Compiling and running every example, with and without the passes…", async (signal) => {
  showReview((await (await call("/aggregate-metric", { arch: ui.arch.value }, signal)).json()).review);
  tell(notice("success", "The examples' figures are below", "."));
});

/** @param {string} name @param {string} text */
function load(name, text) {
  if (![loaded, ""].includes(ui.cuda.value.trim()) && !confirm("This replaces the CUDA that you entered. Go on?"))
    return;
  [ui.name.value, ui.cuda.value] = [name, text];
  loaded = ui.cuda.value.trim();
  onChange();
}

/** @param {File | undefined} file */
async function loadFile(file) {
  if (!file || running) return;
  if (file.size > largestBody) throw new Error(`${file.name} is over the server's limit of ${largestBody} bytes`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()] ?? "utf-8";
  ui.example.value = "";
  load(file.name.replace(/\.[^.]*$/, ""), new TextDecoder(encoding).decode(bytes));
}

function listen() {
  ui.cancel.addEventListener("click", () => running?.abort());
  byId("open", HTMLButtonElement).addEventListener("click", () => ui.file.click());
  ui.file.addEventListener("change", () =>
    loadFile(ui.file.files?.[0])
      .catch(tellFailure)
      .finally(() => (ui.file.value = "")),
  );
  for (const kind of /** @type {const} */ (["dragover", "drop"])) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (kind === "drop") loadFile(event.dataTransfer.files[0]).catch(tellFailure);
    });
  }
  for (const [editor, control] of [
    [ui.cuda, ui.port],
    [ui.hip, ui.recompile],
  ]) {
    editor.addEventListener("input", onChange);
    editor.addEventListener("keydown", (event) => {
      if (event instanceof KeyboardEvent && event.key === "Enter" && (event.ctrlKey || event.metaKey)) control.click();
    });
  }
  for (const input of [ui.arch, ui.tolerance, ui.sameText]) input.addEventListener("input", onChange);
  addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
}

async function askServer() {
  /** @type {[Health, { kernels: Example[] }]} */
  const [health, { kernels }] = await Promise.all([
    (await call("/health")).json(),
    (await call("/demo-kernels")).json(),
  ]);
  largestBody = health.limits.body_bytes;
  fill(
    ui.arch,
    health.targets.map((target) => html("option", { selected: target === health.default_target && "" }, target)),
  );
  ui.example.append(
    ...kernels.map(({ name, description }) => html("option", { value: name, title: description }, name)),
  );
  ui.example.addEventListener("change", () => {
    kernels.filter(({ name }) => name === ui.example.value).forEach(({ name, cuda_code }) => load(name, cuda_code));
  });
}

offerThemes();
listen();
refresh();
askServer().catch(tellFailure);
