// Reads the CUDA that the user brings, and tells an edit from a new text.

/** An editor shows text, so the bytes go along, and the server keeps their form. @param {File} file */
export async function readSource(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return { name: file.name.replace(/\.[^.]*$/, ""), text: decoded(bytes), base64 };
}

/** As `src/review/text.rs` does it. @param {Uint8Array} bytes */
function decoded(bytes) {
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()];
  try {
    return new TextDecoder(marked ?? "utf-8", { fatal: !marked }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

/** Whether one step has replaced most of a text. @param {string} before @param {string} after */
export function isReplaced(before, after) {
  const shorter = Math.min(before.length, after.length);
  let [start, end] = [0, 0];
  while (start < shorter && before[start] === after[start]) start += 1;
  while (start + end < shorter && before.at(-1 - end) === after.at(-1 - end)) end += 1;
  return 2 * (start + end) < before.length;
}
