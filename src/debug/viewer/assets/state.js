// The whole state of the page. Each panel is a function of `state`, and keeps no state of its own.

/**
 * What the person wants to see, as stored in the URL. An empty string means none, or the default.
 * @typedef {object} Place
 * @property {string} run The id of the run in view.
 * @property {string} against The run to compare with.
 * @property {string} tick
 * @property {string} stage The index of a stage, which is the world after one system of the tick.
 * @property {string} entity The selected entity, or `world` for the resources.
 * @property {string} follow Not empty if the view stays on the latest tick as the run grows.
 * @property {string} plotEntity
 * @property {string} plotComponent
 * @property {string} plotField
 * @property {string} costs Not empty if the costs of the systems are shown.
 * @property {string} across The title of the map's horizontal axis.
 * @property {string} up The title of the map's vertical axis.
 */

/**
 * The place that an empty URL leads to.
 * @type {Place}
 */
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
  costs: "",
  across: "",
  up: "",
};

export const state = {
  place: START,

  // The person's other choices, which are not stored in the URL.
  search: "",
  onlyChanged: false,
  /** How many children to show, by the parent's id. 0 means folded. The roots have the id "". */
  unfolded: /** @type {Record<string, number>} */ ({}),
  /** The keys of the long values and components for which "Show all" was clicked. */
  expanded: /** @type {string[]} */ ([]),
  playing: false,
  /** The text in the tick field, while the person is typing there. */
  typedTick: /** @type {?string} */ (null),
  /** The field whose value is being edited. */
  editing: /** @type {?import("./editor.js").Edit} */ (null),
  /** The entity whose referrers are wanted even in a large world. */
  insistsOn: "",
  /** What lies under the pointer on the map. */
  readout: "",

  // The server's answers. Each is replaced as a whole, and names the run that it belongs to.
  outline: /** @type {?import("./reading.js").Outline} */ (null),
  screen: /** @type {?import("./reading.js").Screen} */ (null),
  series: /** @type {import("./series.js").Series[]} */ ([]),
  findings: /** @type {?import("./searches.js").Findings} */ (null),
  costs: /** @type {?import("./costs.js").Costs} */ (null),
  /** What the page has long been waiting for, if anything. */
  waiting: "",
  /** The error that explains why `screen` is null. */
  fault: "",
  /** The error of the person's last action, if it failed. */
  refusal: "",
  /** Whether `screen` is still behind what the person has asked for. */
  busy: true,
};

/**
 * Emits `draw` after any change of the state, `wish` when the server must be asked again, and
 * `polled` when all wishes have been answered.
 */
export const events = new EventTarget();

/**
 * Changes the state, and redraws the page.
 * @param {Partial<typeof state>} changes
 */
export function show(changes) {
  Object.assign(state, changes);
  events.dispatchEvent(new Event("draw"));
}

/**
 * Like `show`, for a change that needs new answers from the server.
 * @param {Partial<typeof state>} changes
 */
export function wish(changes) {
  events.dispatchEvent(new Event("wish"));
  show({ refusal: "", ...changes, busy: true });
}

/**
 * Waits for an event, but for no longer than `milliseconds`.
 * @param {"draw" | "wish" | "polled"} event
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
