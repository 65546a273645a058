// Searches through many ticks. The server searches for a short while and says where to continue, so
// a search is a series of requests. Starting a new search ends the previous one. A search that is
// still shown reads again any of its ticks that a rollback rewrites.

import { visit } from "./address.js";
import { ask, askAsOf, messageOf } from "./api.js";
import { select } from "./moves.js";
import { show, state, until, wish } from "./state.js";
import { staleFrom, tickAt } from "./ticks.js";

/** @typedef {import("./api.js").Finding} Finding */
/** @typedef {{entity: string, component: string, field: string}} FieldName */

/**
 * The state of the latest search.
 * @typedef {object} Findings
 * @property {string} title
 * @property {{id: string, revision: number}[]} runs The revisions for which `found` holds.
 * @property {?string} origin For a search that goes backward, the tick at which it starts.
 * @property {string} last The last tick that the results depend on.
 * @property {?string} next The tick at which to go on: "" at the start, and null at the end.
 * @property {Finding[]} found
 * @property {string} remark The search's progress, or why it has found nothing more.
 */

/**
 * @typedef {object} Options
 * @property {string} title
 * @property {(last: string) => string} none The remark if nothing is found up to the last tick.
 * @property {number} [most] The most results. The default is 1.
 * @property {string} [origin] See `Findings`.
 * @property {string} [start] The first tick of a search that goes forward.
 * @property {boolean} [stays] Whether the view stays where it is, and does not go to the first result.
 */

/** A search for a condition stops after this many matches, to keep the list readable. */
const MAX_FOUND = 100;
/** How long to wait for a poll of the server before going on without one. */
const RETRY_MS = 1000;

/**
 * The findings, without those that depend on ticks which have been rewritten since the search. Null
 * if their runs are no longer in view.
 */
export function currentFindings() {
  const { findings, outline } = state;
  if (!findings || !outline) return null;
  const runs = findings.runs.flatMap(({ id, revision }) => {
    const run = [outline.run, outline.against].find((run) => run?.id === id);
    return run ? { id, revision: run.revision, stale: staleFrom(run, revision) } : [];
  });
  if (runs.length < findings.runs.length) return null;
  const [stale] = runs.flatMap((run) => run.stale ?? []).toSorted((a, b) => Number(a - b));
  if (stale === undefined) return findings;
  if (stale > BigInt(findings.last)) return { ...findings, runs };
  if (findings.origin !== null)
    return { ...findings, runs, found: [], next: "", remark: "Searching…" };
  const found = findings.found.filter(({ tick }) => BigInt(tick) < stale);
  const isReached =
    findings.next === null || (findings.next !== "" && stale < BigInt(findings.next));
  return { ...findings, runs, found, next: isReached ? `${stale}` : findings.next };
}

/** @param {Finding} finding */
export function goToFinding({ tick, stage, entity }) {
  show({ playing: false });
  visit({ tick, stage: `${stage ?? ""}`, follow: "", entity: entity ?? state.place.entity });
}

/**
 * Searches for the moments at which a field begins to meet a condition.
 * @param {string} where The condition, such as `health.hp <= 0`.
 */
export function find(where) {
  const none = (/** @type {string} */ last) => `No match ${soFar(last)}.`;
  return search("find", { where }, { title: where, none, most: MAX_FOUND });
}

/**
 * Searches for the next or the previous change of a field, or for the last change that led to the
 * value in view.
 * @param {FieldName} field
 * @param {string} title
 * @param {"next" | "previous" | "last"} which
 */
export function findChange(field, title, which) {
  if (!state.screen) return;
  const { tick } = state.screen.question;
  const { stage } = state.screen;
  const system = stage ? `, after ${state.screen.moment.stages[Number(stage)]}` : "";
  /** @type {Record<typeof which, Options>} */
  const options = {
    next: {
      title: `Next change of ${title}`,
      none: (last) => `${title} has no later change ${soFar(last)}.`,
      start: tick,
    },
    previous: {
      title: `Previous change of ${title}`,
      none: () => `${title} has no earlier change.`,
      origin: tick,
    },
    last: {
      title: `Why ${title} is so at tick ${tick}${system}`,
      none: () => "It has always been so.",
      origin: tick,
      stays: true,
    },
  };
  return search("change", { ...field, tick, stage, which }, options[which]);
}

/**
 * Selects the entity that an id in a value names. If that is gone, it goes to its despawn.
 * @param {string} entity
 */
export async function followId(entity) {
  const { screen } = state;
  select(entity);
  if (!screen) return;
  const at = { run: screen.question.run, tick: screen.question.tick, stage: screen.stage };
  const answer = await ask("entity", { ...at, entity }).catch(() => null);
  if (answer && !answer.alive && state.place.entity === entity) findDespawn(entity);
}

/**
 * Searches backward for the despawn of an entity that is not alive at the tick in view.
 * @param {string} entity
 */
export function findDespawn(entity) {
  if (!state.screen) return;
  const { tick } = state.screen.question;
  // Without a component, the field is whether the entity is alive.
  const parameters = { entity, tick, stage: state.screen.stage, which: "last" };
  const none = () => `${entity} has not been alive up to tick ${tick}.`;
  return search("change", parameters, { title: `The despawn of ${entity}`, none, origin: tick });
}

/** Searches for the first difference between the two runs in view. */
export function findParting() {
  const against = state.outline?.against;
  const none = (/** @type {string} */ last) =>
    `None in the ticks that both have, ${soFar(last, against)}.`;
  return search("parting", { against: against?.id ?? "" }, { title: "First difference", none });
}

/**
 * Words that say how far a fruitless search has looked, since the run may grow afterwards.
 * @param {string} last
 * @param {?import("./reading.js").NamedRun} [other] A second run that was searched.
 */
function soFar(last, other) {
  const runs = [state.outline?.run, other];
  const problems = runs.map((run) => (run?.problem ? `, but ${run.name} ${run.problem}` : ""));
  return `up to tick ${last}${problems.join("")}`;
}

/**
 * Runs a search and shows its results as they come, for as long as it is the one that is shown.
 * @param {"find" | "change" | "parting"} question
 * @param {import("./api.js").Parameters} parameters
 * @param {Options} options
 */
async function search(question, parameters, { title, none, most = 1, origin, start, stays }) {
  /** @type {Findings} */
  let findings = {
    title,
    runs: [],
    origin: origin ?? null,
    last: "0",
    next: "",
    found: [],
    remark: "Searching…",
  };
  // The server searches the ticks that the page knows, so catch up with the run first.
  wish({ findings });
  await until("polled", RETRY_MS);
  if (!state.outline || state.findings !== findings) return;
  const { run, against } = state.outline;
  const runs = question === "parting" && against ? [run, against] : [run];
  const ends = runs.map((run) => BigInt(run.count > 0 ? tickAt(run, Infinity) : 0));
  const last = origin ?? `${ends.reduce((a, b) => (a < b ? a : b))}`;
  findings = { ...findings, runs, last };
  show({ findings });

  let hasMoved = Boolean(stays);
  // Why the condition is probably a mistake. Null once any answer has come without a doubt.
  let doubt = /** @type {?string | undefined} */ (undefined);
  while (state.findings === findings) {
    const current = currentFindings();
    if (!current || current.next === null || current.found.length >= most) {
      // Keep up with the revisions, since the server remembers only the latest rewrites.
      if (current) state.findings = findings = current;
      await until("polled", RETRY_MS);
      continue;
    }
    const isBeforeStart = start && current.next && BigInt(current.next) < BigInt(start);
    const range = { run: run.id, from: isBeforeStart ? "" : current.next, to: last };
    const revisions = current.runs.map(({ revision }) => revision);
    const answer = await askAsOf(question, { ...parameters, ...range }, revisions).catch(messageOf);
    // The person has closed this search, or started another.
    if (state.findings !== findings) return;
    if (answer === null) {
      await until("polled", RETRY_MS);
      continue;
    }
    if (typeof answer === "string") {
      findings = { ...current, next: null, remark: answer };
    } else {
      const found = current.found.concat(answer.found).slice(0, most);
      if (doubt !== null) doubt = answer.doubt ?? null;
      const next = found.length < most ? answer.next : null;
      const outcome = found.length === 0 ? (doubt ?? none(last)) : "";
      let remark = [outcome, answer.note].filter(Boolean).join(" ");
      if (next !== null) remark = `Searching at tick ${next}…`;
      if (found.length === MAX_FOUND) remark = `These are the first ${MAX_FOUND}.`;
      findings = { ...current, found, next, remark };
    }
    show({ findings });
    if (!hasMoved && findings.found.length > 0) goToFinding(findings.found[0]);
    hasMoved ||= findings.found.length > 0;
  }
}
