// Makes each jump within a review a step of the browser's history, so that Back returns to the table.

/** @import { Destination } from "./types" */

/**
 * The browser restores each step's scroll position by itself. The steps of an earlier review lead nowhere.
 * @param {(destination: Destination) => void} show
 */
export function withHistory(show) {
  const review = Math.random();
  /** The link that was followed from each step. @type {(Element | null)[]} */
  const links = [];
  const step = () => (history.state?.review === review ? history.state.step : 0);
  window.onpopstate = () => {
    if (step() > 0) show(history.state.destination);
    const link = links[step()];
    if (link instanceof HTMLElement) link.focus({ preventScroll: true });
  };
  return (/** @type {Destination} */ destination) => {
    links.splice(step(), Infinity, document.activeElement);
    history.pushState({ review, step: step() + 1, destination }, "");
    show(destination);
  };
}
