// The client of the server's API: the questions (GET) with the types of their answers, and the
// actions (POST) that steer a live program. Ticks are strings, since they may exceed 53 bits.

/**
 * @typedef {{steerable: boolean, run: string, paused: boolean, failed: boolean, nextTick?: string, stepsLeft?: number, progress?: string}} Program
 * @typedef {{first: string, step: string, count: number}} Stride
 * @typedef {{strides: Stride[], count: number, damaged: boolean, revision: number, rewrites: string[], problem: ?string, failedTick: ?string}} Run
 * @typedef {{id: string, name: ?string, components: string[], changed: boolean, hasChildren: boolean, alive: boolean}} Row
 * @typedef {{stage: number, name: string}} System
 * @typedef {{path: string, title: string, text: ?string, before: ?string, numeric: boolean, systems: System[]}} Field
 * @typedef {{component: string, field: string, title: string}} Axis
 * @typedef {[id: string, x: number, y: number]} Dot
 * @typedef {{tick: string, number: ?number, mark: ?string, cause: ?string}} Point
 * @typedef {{tick: string, stage: ?number, when: string, entity: ?string, text: string}} Finding
 * @typedef {{found: Finding[], next: ?string, doubt?: ?string, note?: ?string}} Found
 * @typedef {{tick: string, parent: ?string, label: string, author: ?number, current: boolean, saved: boolean}} Step
 * @typedef {{text: string, stage: ?number, early: boolean}} SentEvent `early` if it was sent before the tick.
 * @typedef {{name: string, count: number, events: SentEvent[]}[]} Events
 * @typedef {{name: string, seconds: number, bytes: number}} SystemCost
 * @typedef {{tick: string, seconds: number, systems: SystemCost[]}} TickCosts
 */

/**
 * The tick in view.
 * @typedef {object} Moment
 * @property {string} label
 * @property {string[]} stages
 * @property {boolean[]} besides Whether each stage's system ran at once with the one before.
 * @property {?{system: ?string, message: string}} failure
 * @property {boolean} otherLacksStage Whether nothing is compared, for lack of that stage.
 * @property {number} changes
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
 * @property {{name: string, fields: Field[], registered: boolean}[]} components
 * @property {number[]} stages The indices of this tick's stages that changed the entity.
 */

/**
 * The type of the answer to each question.
 * @typedef {object} Answers
 * @property {{runs: {id: string, name: string}[], program: ?Program}} runs
 * @property {Run} run
 * @property {?Step[]} steps
 * @property {{changes: number, label: string}[]} bars
 * @property {Moment} moment
 * @property {{rows: Row[], revealed: ?Row, more: boolean, total: number}} entities
 * @property {Entity} entity
 * @property {{text: string, outer: ?string}} value
 * @property {?{count: number, fields: {entity: string, title: string}[]}} referrers
 * @property {Events} events
 * @property {Axis[]} axes
 * @property {{points: Dot[], others: Dot[], stride: number}} map
 * @property {{points: Point[], until: ?string}} series
 * @property {{rows: TickCosts[], until: ?string}} costs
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
 * Asks a question that reads many ticks. The answer counts only if it was read from the revisions of
 * the runs that the page knows. A run's revision rises whenever its ticks are rewritten.
 * @template {keyof Answers} Q
 * @param {Q} question
 * @param {Parameters} parameters
 * @param {number[]} revisions
 * @returns {Promise<?Answers[Q]>} Null if the question is worth asking again after the next poll.
 */
export async function askAsOf(question, parameters, revisions) {
  try {
    const response = await request(`${question}?${new URLSearchParams(parameters)}`);
    const isCurrent = response.headers.get("stillframe-revisions") === revisions.join();
    return isCurrent ? await response.json() : null;
  } catch (error) {
    if (error instanceof Unanswered) return null;
    throw error;
  }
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

/** The requests that wait for their answers, oldest first. */
export const pending = /** @type {Set<{name: string, start: number}>} */ (new Set());

/**
 * How many questions may be under way at once. A browser has six connections to a server, and an action
 * or a poll of the program must always find one free.
 */
let freeSlots = 4;
/** Wakes each question that waits for a slot, in order. */
const waitingForSlot = /** @type {((value?: unknown) => void)[]} */ ([]);

/**
 * Fetches once a slot is free.
 * @param {string} url
 */
async function fetchInTurn(url) {
  if (freeSlots > 0) freeSlots--;
  else await new Promise((wake) => waitingForSlot.push(wake));
  try {
    return await fetch(url);
  } finally {
    const next = waitingForSlot.shift();
    if (next) next();
    else freeSlots++;
  }
}

/**
 * Sends a request to the API. If the server refuses it, this throws the server's message.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const entry = { name: path.split("?")[0], start: performance.now() };
  pending.add(entry);
  const url = `api/${path}`;
  const isUrgent = options !== undefined || entry.name === "runs";
  const response = await (isUrgent ? fetch(url, options) : fetchInTurn(url))
    .catch(() => {
      throw new Unanswered("The server does not answer.");
    })
    .finally(() => pending.delete(entry));
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
