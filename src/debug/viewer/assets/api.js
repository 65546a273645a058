// The questions that the server answers, and the state that the panels share.

/**
 * @typedef {{tick: string, label: string, changes: number}} Frame
 * @typedef {{id: string, name: ?string, components: string[], changed: boolean, hasChildren: boolean}} Row
 * @typedef {{path: string, title: string, text: ?string, before: ?string, numeric: boolean, link: ?string}} Field
 * @typedef {{component: string, field: string, title: string}} Axis
 * @typedef {{tick: string, number: ?number}} Change
 * @typedef {object} Answers
 * @property {{name: string, frames: Frame[], damaged: boolean, run: number}} ticks
 * @property {{rows: Row[], more: boolean, total: number}} entities
 * @property {{alive: boolean, guid: ?string, parent: ?string, components: {name: string, fields: Field[]}[]}} entity
 * @property {Change[]} history
 * @property {Axis[]} axes
 * @property {{points: [string, number, number][], stride: number}} map
 */

/**
 * @typedef {object} View
 * @property {Frame[]} frames
 * @property {number} at The place of the current tick in `frames`.
 * @property {string} entity
 * @property {?(Axis & {entity: string})} plotted
 * @property {(changes: Partial<View>) => Promise<void>} set Changes the view and draws it again.
 * @property {(work: Promise<unknown>) => Promise<unknown>} attempt Shows the error if it fails.
 */

/**
 * @template {keyof Answers} Q
 * @param {Q} question
 * @param {Record<string, string>} parameters
 * @returns {Promise<Answers[Q]>}
 */
export async function ask(question, parameters = {}) {
  const response = await fetch(`api/${question}?${new URLSearchParams(parameters)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @type {WeakMap<Frame[], Map<string, Promise<Change[]>>>} */
const histories = new WeakMap();

/**
 * The ticks at which a field changed. That reads the whole file, so answers are kept until it grows.
 * @param {View} view
 * @param {{entity: string, component: string, field: string}} of
 */
export function historyOf(view, { entity, component, field }) {
  const kept = histories.get(view.frames) ?? new Map();
  histories.set(view.frames, kept);
  const key = JSON.stringify([entity, component, field]);
  /** @type {Promise<Change[]>} */
  const answer = kept.get(key) ?? ask("history", { entity, component, field });
  kept.set(key, answer);
  return answer;
}

/**
 * The place of the latest frame that is not after a tick, or else of the first.
 * @param {Frame[]} frames
 * @param {string} tick
 */
export function placeOf(frames, tick) {
  let [low, high] = [0, frames.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (BigInt(frames[middle].tick) <= BigInt(tick)) low = middle;
    else high = middle;
  }
  return low;
}
