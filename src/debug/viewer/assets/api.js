// The client of the server's API: the questions (GET) with the types of their answers, and the
// actions (POST) that steer a live program. Ticks are strings, since they may exceed 53 bits.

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
 * One entity, or the resources. A name that ends in `Before` describes the world that differences
 * are shown against.
 * @typedef {object} Entity
 * @property {boolean} alive
 * @property {boolean} aliveBefore
 * @property {?string} id
 * @property {?string} guid
 * @property {?string} parent
 * @property {?string} parentBefore
 * @property {string[]} ancestors From the parent up to the root.
 * @property {string[]} children At most the first 100.
 * @property {number} childCount
 * @property {{name: string, fields: Field[]}[]} components
 * @property {number[]} stages The indices of this tick's stages that changed the entity.
 */

/**
 * The type of the answer to each question.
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

/** The server could not be reached. Unlike a refused request, this one is worth retrying. */
export class Unanswered extends Error {}

/**
 * Asks the server a question.
 * @template {keyof Answers} Q
 * @param {Q} question
 * @param {Parameters} parameters
 * @returns {Promise<Answers[Q]>}
 */
export async function ask(question, parameters = {}) {
  return (await request(`${question}?${new URLSearchParams(parameters)}`)).json();
}

/**
 * Tells a live program to do something.
 * @param {"pause" | "resume" | "edit" | "delete"} action
 * @param {Parameters} parameters
 * @returns {Promise<{run: string}>} The run that the action applied to, which may be a new branch.
 */
export async function act(action, parameters = {}) {
  return (await request(action, { method: "POST", body: JSON.stringify(parameters) })).json();
}

/**
 * Sends a request to the API. If the server refuses it, this throws the server's message.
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
