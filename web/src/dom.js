// Builds elements. Strings become text nodes, and nothing here reads markup.

/** @import { Attributes, Child } from "./types" */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function is a listener for the event of that name.
 * @param {Child} children
 */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  append(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((each) => append(parent, each));
  else if (typeof child === "number") parent.append(formatCount(child));
  else if (child) parent.append(child);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return dress(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return dress(document.createElementNS(byId("logo", SVGElement).namespaceURI, tag), attributes, children);
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/** @template T @param {string} id @param {new () => T} kind */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (element instanceof kind) return element;
  throw new Error(`the page has no ${id}`);
}

/** @param {Child} label @param {() => void} act @param {Attributes} attributes */
export function button(label, act, attributes = {}) {
  return html("button", { type: "button", click: act, ...attributes }, label);
}

/** @param {number | undefined} count */
export function formatCount(count) {
  return count === undefined ? "–" : count.toLocaleString("en");
}

/** @param {number} count @param {string} one */
export function counted(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** A message, whose backticks mark code. @param {string} message @returns {Child} */
export function prose(message) {
  const pieces = message.split("`");
  return pieces.length % 2 ? pieces.map((piece, at) => (at % 2 ? html("code", {}, piece) : piece)) : message;
}

/** A box that scrolls sideways, by keyboard too. @param {string} label @param {Child} content */
export function scroller(label, content) {
  return html("div", { class: "scroller", role: "region", "aria-label": label, tabindex: 0 }, content);
}
