// Keeps the user's work over a reload. It stays with the tab, so no other tab and no later session can read it.

/** @import { Draft } from "./types" */

const DRAFT_KEY = "waveport-draft-1";

/** Returns false if the browser has no room for it, or allows no storage. @param {Draft} draft */
export function saveDraft(draft) {
  try {
    sessionStorage.removeItem(DRAFT_KEY);
    sessionStorage.setItem(DRAFT_KEY, JSON.stringify(draft));
    return true;
  } catch {
    return false;
  }
}

/** @returns {Draft | null} */
export function savedDraft() {
  try {
    return JSON.parse(sessionStorage.getItem(DRAFT_KEY) ?? "null");
  } catch {
    return null;
  }
}
