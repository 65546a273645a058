// All that the page knows. A panel is a function of this, and keeps nothing of its own.

/**
 * What the person wants to see. The address holds it. An empty text stands for none or the default.
 * @typedef {object} Place
 * @property {string} run
 * @property {string} against The run to compare with.
 * @property {string} tick
 * @property {string} stage
 * @property {string} entity
 * @property {string} follow
 * @property {string} plotEntity
 * @property {string} plotComponent
 * @property {string} plotField
 * @property {string} across The title of the map's first axis.
 * @property {string} up
 */

/** @type {Place} */
export const START = {
  run: "",
  against: "",
  tick: "",
  stage: "",
  entity: "world",
  follow: "",
  plotEntity: "",
  plotComponent: "",
  plotField: "",
  across: "",
  up: "",
};

export const state = {
  place: START,

  // The rest of what the person has asked for.
  search: "",
  onlyChanged: false,
  /** How many children each unfolded entity shows. The top level has the empty id. */
  unfolded: /** @type {Record<string, number>} */ ({}),
  /** The titles of the long values and components that are shown whole. */
  expanded: /** @type {string[]} */ ([]),
  playing: false,
  typedTick: /** @type {?string} */ (null),
  editing: /** @type {?import("./inspector.js").Edit} */ (null),

  // What the server has said. Each part is replaced whole, and says which run it is of.
  outline: /** @type {?import("./reading.js").Outline} */ (null),
  screen: /** @type {?import("./reading.js").Screen} */ (null),
  series: /** @type {import("./series.js").Series[]} */ ([]),
  findings: /** @type {?import("./searches.js").Findings} */ (null),
  /** Why there is no screen. */
  fault: "",
  /** Why the last thing that the person did has failed. */
  refusal: "",
  /** Whether the screen is not yet the one that was asked for. */
  busy: true,
};

/** It sends `draw` after any change, and `wish` when the server must be asked again. */
export const events = new EventTarget();

/** @param {Partial<typeof state>} changes */
export function show(changes) {
  Object.assign(state, changes);
  events.dispatchEvent(new Event("draw"));
}

/** @param {Partial<typeof state>} changes */
export function wish(changes) {
  events.dispatchEvent(new Event("wish"));
  show({ refusal: "", ...changes, busy: true });
}

/**
 * Waits for an event, or for so long.
 * @param {"draw" | "wish"} event
 * @param {number} milliseconds
 * @returns {Promise<void>}
 */
export function until(event, milliseconds) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      events.removeEventListener(event, wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    events.addEventListener(event, wake);
  });
}
