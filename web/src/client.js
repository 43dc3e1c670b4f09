// Talks to the server, with the token that the page's address holds.

/** @import { JobEvent } from "./types" */

const token = new URLSearchParams(location.search).get("token");

const SERVER_GONE = "the server does not answer; is `waveport serve` still running?";
const OLD_TOKEN = "the server has been started again; open its new address in this tab, and your text will be there";

/** A refusal is thrown, in the server's words. @param {string} route @param {object} [body] @param {AbortSignal} [signal] */
export async function call(route, body, signal) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const request = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body), signal };
  const response = await fetch(route, request);
  if (response.ok) return response;
  const { code, error } = await response.json();
  throw new Error(code === "wrong-token" ? OLD_TOKEN : error);
}

/** A connection that fails, before a reply or in the middle of one, throws a `TypeError`. @param {unknown} error */
export function failureWords(error) {
  if (error instanceof TypeError) return SERVER_GONE;
  return error instanceof Error ? error.message : String(error);
}

/** Reads server-sent events. `EventSource` cannot, since it sends no body. @param {Response} response @returns {AsyncGenerator<JobEvent>} */
export async function* jobEvents(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = (pending + chunk.value).split("\n");
    pending = lines.pop() ?? "";
    for (const data of lines.filter((line) => line.startsWith("data: ")).map((line) => line.slice("data: ".length))) {
      if (data === "[DONE]") return;
      yield JSON.parse(data);
    }
  }
  throw new Error(SERVER_GONE);
}
