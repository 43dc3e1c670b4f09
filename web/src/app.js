// The local page: CUDA goes in on the left, and HIP comes out on the right.

import { call, failureWords, jobEvents } from "./client.js";
import { button, byId, fill, html, prose } from "./dom.js";
import { savedDraft, saveDraft } from "./draft.js";
import { numberLines } from "./gutter.js";
import { noKernelNotice, notice, resultNotice } from "./outcome.js";
import { reviewView } from "./review.js";
import { isReplaced, readSource } from "./source.js";
import { offerThemes } from "./theme.js";

/** @import { Child, Example, Health, Loaded, Ported, Result, Review } from "./types" */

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
  stale: byId("stale", HTMLElement),
  review: byId("review", HTMLElement),
};

const draft = savedDraft();
/** @type {Ported | undefined} */
let ported = draft?.ported;
/** @type {Loaded | undefined} */
let loaded = draft?.loaded;
/** The controls that the review on show was made from, each with its value then. @type {[{ value: string }, string][]} */
let reviewed = [];
/** @type {AbortController | undefined} */
let running;
let largestBody = Infinity;

/** Whether the HIP holds work that a new port would not bring back. */
function isEdited() {
  return ui.hip.value.trim() !== "" && ui.hip.value !== ported?.hip;
}

function hasOwnCuda() {
  return ui.cuda.value.trim() !== "" && ui.cuda.value !== loaded?.text;
}

function hasCudaChanged() {
  return ported !== undefined && ported.cuda !== ui.cuda.value;
}

/** What the user must do before a button can work. @param {HTMLElement} control */
function obstacle(control) {
  if (control === ui.measure) return undefined;
  if (!ui.cuda.value.trim()) return "There is no CUDA yet: paste some, open a file or pick an example.";
  if (control === ui.port) return undefined;
  if (!ui.hip.value.trim()) return "There is no HIP yet: press Port, or paste your own.";
  if (control === ui.download && hasCudaChanged()) return "The CUDA has changed: port or recompile first.";
  return undefined;
}

function refresh() {
  // A button that is disabled outright would lose the keyboard's focus.
  for (const control of [ui.port, ui.recompile, ui.download, ui.measure])
    control.setAttribute("aria-disabled", String(running !== undefined || obstacle(control) !== undefined));
  ui.cancel.hidden = running === undefined;
  // An answer must be about the text that is on show.
  for (const input of [ui.cuda, ui.hip]) input.readOnly = running !== undefined;
  for (const input of [ui.example, ui.arch, ui.tolerance, ui.sameText]) input.disabled = running !== undefined;
  [ui.cuda, ui.hip].forEach(numberLines);
  ui.state.textContent = hasCudaChanged() ? "the CUDA has changed since this port" : isEdited() ? "edited" : "";
  ui.stale.hidden = reviewed.every(([control, value]) => control.value === value);
}

/** Returns whether a reload would bring the work back. */
function keepDraft() {
  const [cuda, hip, name, arch, tolerance] = [ui.cuda, ui.hip, ui.name, ui.arch, ui.tolerance].map(
    ({ value }) => value,
  );
  return saveDraft({ cuda, hip, name, arch, tolerance, sameText: ui.sameText.checked, ported, loaded });
}

/** @param {Child} content */
function tell(content) {
  fill(ui.outcome, content);
}

/** A verdict on the text as it was must not stand beside the text as it is. */
function onChange() {
  tell(null);
  fill(ui.stages);
  refresh();
  keepDraft();
}

/** @param {unknown} error */
function tellFailure(error) {
  tell(notice("error", "That did not work", ": ", prose(failureWords(error))));
}

/** Makes `control` start a job, one at a time. @param {HTMLElement} control @param {string} doing @param {(signal: AbortSignal) => Promise<void>} work */
function onPress(control, doing, work) {
  control.addEventListener("click", async () => {
    if (running) return;
    const words = obstacle(control);
    if (words) return tell(notice("note", words));
    if (control === ui.port && isEdited() && !confirm("A new port replaces the HIP that you wrote. Go on?")) return;
    const { signal } = (running = new AbortController());
    tell(notice("note busy", doing));
    refresh();
    await work(signal).catch((error) => (signal.aborted ? tell(notice("note", "Cancelled")) : tellFailure(error)));
    if (document.activeElement === ui.cancel) control.focus();
    running = undefined;
    refresh();
    keepDraft();
  });
}

function sourceRequest() {
  return { cuda_code: ui.cuda.value, cuda_file: loaded?.base64, kernel_name: ui.name.value, arch: ui.arch.value };
}

/** @param {Review} review @param {{ value: string }[]} controls Those that it was made from. */
function showReview(review, controls) {
  reviewed = controls.map((control) => [control, control.value]);
  fill(
    ui.review,
    reviewView(review, (index) => review.files[index].detail),
  );
}

/** @param {Result} result */
function showResult(result) {
  tell(resultNotice(result));
  showReview(result.review, [ui.cuda, ui.hip, ui.arch]);
}

/** @param {Result} result */
function takePort(result) {
  ui.hip.value = result.hip_code ?? "";
  ported = { cuda: ui.cuda.value, hip: ui.hip.value };
  showResult(result);
  refresh();
  keepDraft();
}

/** Text without a kernel was most likely pasted by mistake, and must not cost the last port. @param {Result} result */
function offerPort(result) {
  // A template that nothing launches is a kernel too, although no code is made of it.
  if (result.review.totals.kernels > 0 || /__global__|<<</.test(ui.cuda.value)) return takePort(result);
  fill(ui.stages);
  const takeAnyway = button("Show its port all the same", () => takePort(result));
  tell(noKernelNotice(result, takeAnyway));
}

onPress(ui.port, "Porting…", async (signal) => {
  fill(ui.stages);
  for await (const event of jobEvents(await call("/port", sourceRequest(), signal))) {
    if (event.type === "error") throw new Error(event.error);
    if (event.type === "result") offerPort(event);
    else ui.stages.append(html("li", { class: event.type }, event.type === "stage" ? event.stage : event.pass));
  }
});

onPress(ui.recompile, "Compiling the HIP, and running both programs…", async (signal) => {
  if (!ui.tolerance.validity.valid) throw new Error("the tolerance must be a number that is not negative");
  const request = {
    ...sourceRequest(),
    edited_code: ui.hip.value,
    rtol: Number(ui.tolerance.value),
    compare_output: ui.sameText.checked,
  };
  showResult(await (await call("/recompile", request, signal)).json());
  ported = { cuda: request.cuda_code, hip: ported?.hip ?? "" };
});

onPress(ui.download, "Making the export…", async (signal) => {
  const response = await call("/export", { ...sourceRequest(), edited_code: ui.hip.value }, signal);
  const name = response.headers.get("Content-Disposition")?.match(/"(.*)"/)?.[1] ?? "port.zip";
  const href = URL.createObjectURL(await response.blob());
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  const rest = ". Its report has any errors, and the last verdict on this HIP.";
  tell(notice("note", `Exported ${name}`, isEdited() && ", with your edits", rest));
});

onPress(ui.measure, "Compiling and running every example, with and without the passes…", async (signal) => {
  showReview((await (await call("/aggregate-metric", { arch: ui.arch.value }, signal)).json()).review, [ui.arch]);
  tell(notice("success", "The examples' figures are below", "."));
});

/** The CUDA before the last keystroke. */
let lastCuda = draft?.cuda ?? "";

/** @param {Loaded} source */
function load(source) {
  if (!hasOwnCuda() || confirm("This replaces the CUDA that you entered. Go on?")) {
    [ui.name.value, ui.cuda.value] = [source.name, source.text];
    // The editor has changed its line ends.
    lastCuda = ui.cuda.value;
    loaded = { ...source, text: lastCuda };
    reviewed = [];
    fill(ui.review);
    onChange();
  }
  showExampleName();
}

function showExampleName() {
  ui.example.value = loaded && loaded.base64 === undefined ? loaded.name : "";
}

/** Text that takes the place of an example or a file inherits neither its name nor its bytes. */
function forgetIfReplaced() {
  if (loaded && isReplaced(lastCuda, ui.cuda.value)) {
    if (ui.name.value === loaded.name) ui.name.value = "";
    loaded = undefined;
    showExampleName();
  }
  lastCuda = ui.cuda.value;
}

/** @param {File | undefined} file */
async function loadFile(file) {
  if (!file || running) return;
  if (file.size > largestBody) throw new Error(`${file.name} is over the server's limit of ${largestBody} bytes`);
  const source = await readSource(file);
  if (source.text.includes("\0"))
    throw new Error(`${file.name} holds NUL bytes; if it is text in UTF-16, save it as UTF-8`);
  load(source);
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
  ui.cuda.addEventListener("input", forgetIfReplaced);
  for (const [editor, control] of [
    [ui.cuda, ui.port],
    [ui.hip, ui.recompile],
  ]) {
    editor.addEventListener("keydown", (event) => {
      if (event instanceof KeyboardEvent && event.key === "Enter" && (event.ctrlKey || event.metaKey)) control.click();
    });
  }
  for (const input of [ui.cuda, ui.hip, ui.tolerance, ui.sameText]) input.addEventListener("input", onChange);
  ui.arch.addEventListener("change", onChange);
  ui.name.addEventListener("input", keepDraft);
  // The tab may be closing, and then the draft goes with it.
  addEventListener("beforeunload", (event) => {
    const isKept = keepDraft();
    if (isEdited() || (hasOwnCuda() && !isKept)) event.preventDefault();
  });
}

async function askServer() {
  /** @type {[Health, { kernels: Example[] }]} */
  const [health, { kernels }] = await Promise.all([
    (await call("/health")).json(),
    (await call("/demo-kernels")).json(),
  ]);
  largestBody = health.limits.body_bytes;
  const chosen = health.targets.find((target) => target === draft?.arch) ?? health.default_target;
  fill(
    ui.arch,
    health.targets.map((target) => html("option", { selected: target === chosen && "" }, target)),
  );
  ui.example.append(
    ...kernels.map(({ name, description }) => html("option", { value: name, title: description }, name)),
  );
  showExampleName();
  ui.example.addEventListener("change", () => {
    const example = kernels.find(({ name }) => name === ui.example.value);
    if (example) load({ name: example.name, text: example.cuda_code });
  });
}

if (draft) {
  [ui.cuda.value, ui.hip.value, ui.name.value] = [draft.cuda, draft.hip, draft.name];
  [ui.tolerance.value, ui.sameText.checked] = [draft.tolerance, draft.sameText];
}
offerThemes();
listen();
refresh();
askServer().catch(tellFailure);
