// Talks to the server, with the token that the page's address holds.

/** @import { JobEvent } from "./types" */

const token = new URLSearchParams(location.search).get("token");

/** A refusal is thrown, in the server's words. @param {string} route @param {object} [body] @param {AbortSignal} [signal] */
export async function call(route, body, signal) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const request = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body), signal };
  const response = await fetch(route, request).catch((error) => {
    throw signal?.aborted ? error : new Error("the server does not answer; is `waveport serve` still running?");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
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
  throw new Error("the server stopped in the middle of the job");
}
