// The report: a review that is read from the page itself.

import { byId, fill } from "./dom.js";
import { reviewView } from "./review.js";
import { offerThemes } from "./theme.js";

/** @param {string} id */
function embedded(id) {
  return JSON.parse(byId(id, HTMLScriptElement).text);
}

/** @type {import("./types").Review} */
const reported = embedded("review-data");
offerThemes();
byId("targets", HTMLElement).textContent = `for ${reported.targets.join(", ")}`;
fill(
  byId("review", HTMLElement),
  reviewView(reported, (index) => embedded(`detail-${index}`)),
);
