// The questions that the server answers, and the actions that a live program takes.

/**
 * @typedef {{steerable: boolean, run: string, paused: boolean, failed: boolean}} Program
 * @typedef {{first: string, step: string, count: number}} Stride
 * @typedef {{strides: Stride[], count: number, damaged: boolean, revision: number, rewrites: string[]}} Run
 * @typedef {{id: string, name: ?string, components: string[], changed: boolean, hasChildren: boolean, alive: boolean}} Row
 * @typedef {{stage: number, name: string}} System
 * @typedef {{path: string, title: string, text: ?string, before: ?string, numeric: boolean, systems: System[]}} Field
 * @typedef {{component: string, field: string, title: string}} Axis
 * @typedef {[id: string, x: number, y: number]} Dot
 * @typedef {{tick: string, number: ?number, mark: ?string, cause: ?string}} Point
 * @typedef {{tick: string, stage: ?number, when: string, entity: ?string, text: string}} Finding
 * @typedef {{found: Finding[], next: ?string, doubt?: ?string}} Found
 */

/**
 * @typedef {object} Entity
 * @property {boolean} alive
 * @property {boolean} aliveBefore
 * @property {?string} id
 * @property {?string} guid
 * @property {?string} parent
 * @property {?string} parentBefore
 * @property {string[]} ancestors The parent first.
 * @property {string[]} children The first of them.
 * @property {number} childCount
 * @property {{name: string, fields: Field[]}[]} components
 * @property {number[]} stages Those of this tick that changed it.
 */

/**
 * @typedef {object} Answers
 * @property {{runs: {id: string, name: string}[], program: ?Program}} runs
 * @property {Run} run
 * @property {?{tick: string, parent: ?string, label: string, current: boolean, saved: boolean}[]} steps
 * @property {{changes: number, label: string}[]} bars
 * @property {{label: string, stages: string[], changes: number}} moment
 * @property {{rows: Row[], revealed: ?Row, more: boolean, total: number}} entities
 * @property {Entity} entity
 * @property {Axis[]} axes
 * @property {{points: Dot[], others: Dot[], stride: number}} map
 * @property {{points: Point[], until: ?string}} series
 * @property {Found} change
 * @property {Found} find
 * @property {Found} parting
 */

/** @typedef {Record<string, string>} Parameters */

/** The server has not answered, so asking again may give another result. */
export class Unanswered extends Error {}

/**
 * @template {keyof Answers} Q
 * @param {Q} question
 * @param {Parameters} parameters
 * @returns {Promise<Answers[Q]>}
 */
export async function ask(question, parameters = {}) {
  return (await request(`${question}?${new URLSearchParams(parameters)}`)).json();
}

/**
 * @param {"pause" | "resume" | "edit" | "delete"} action
 * @param {Parameters} parameters
 * @returns {Promise<{run: string}>} The run that it has led to.
 */
export async function act(action, parameters = {}) {
  return (await request(action, { method: "POST", body: JSON.stringify(parameters) })).json();
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Unanswered("The server does not answer.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
