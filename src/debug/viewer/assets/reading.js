// Fetches what the page draws: the outline, which describes the runs, and the screen, which holds
// all that the panels show of one tick or stage.

import { ask } from "./api.js";
import { chooseAxes } from "./axes.js";
import { state } from "./state.js";
import { has, indexOfTick, tickAt } from "./ticks.js";

/** @typedef {import("./api.js").Answers} Answers */
/** @typedef {import("./api.js").Run & {id: string, name: string}} NamedRun */

/**
 * The state of the runs, whichever tick is in view. `against` is the run to compare with.
 * @typedef {object} Outline
 * @property {Answers["runs"]["runs"]} runs
 * @property {?import("./api.js").Program} program
 * @property {NamedRun} run
 * @property {?NamedRun} against
 * @property {Answers["bars"]} bars
 * @property {Answers["steps"]} steps
 */

/**
 * Everything that a screen depends on. A screen is fetched again only when its question changes.
 * @typedef {ReturnType<typeof questionOf>} Question
 */

/**
 * @typedef {object} Screen
 * @property {Question} question
 * @property {Answers["moment"]} moment
 * @property {string} stage The stage that was asked for, or "" if the tick does not have it.
 * @property {Answers["entity"]} entity
 * @property {Answers["referrers"]} referrers
 * @property {Answers["events"]} events
 * @property {Map<string, Answers["entities"]>} levels The rows of the tree, by the parent's id.
 * @property {Answers["axes"]} axes All the fields that can be an axis of the map.
 * @property {Answers["axes"]} chosen The two axes that are drawn.
 * @property {Answers["map"]} map
 */

/** How many rows a level of the tree shows until "Show more" is clicked. */
export const ROWS = 100;
/** The most bars in the timeline's chart: about one for each pixel. */
const BARS = 1000;
/** The greatest depth to which the tree unfolds by itself. Each level takes one request. */
const DEEPEST = 256;

/**
 * Fetches the list of runs, and the state of the one or two that are in view.
 * @returns {Promise<Outline>}
 */
export async function readOutline() {
  const { runs, program } = await ask("runs");
  /** @param {string | undefined} wanted */
  const listed = (wanted) => runs.find(({ id }) => id === wanted);
  const ours =
    listed(state.place.run) ?? listed(state.place.follow ? program?.run : undefined) ?? runs[0];
  const theirs = listed(state.place.against);
  const run = { ...ours, ...(await ask("run", { run: ours.id })) };
  const against =
    theirs && theirs !== ours ? { ...theirs, ...(await ask("run", { run: theirs.id })) } : null;

  // The bars and the steps can be large, so fetch them only when the run has changed.
  const last = state.outline;
  const isSame = last && JSON.stringify(last.run) === JSON.stringify(run);
  const bars = isSame ? last.bars : await ask("bars", { run: run.id, most: `${BARS}` });
  const steps = isSame ? last.steps : await ask("steps", { run: run.id });
  return { runs, program, run, against, bars, steps };
}

/**
 * Resolves what the person has asked for against the ticks that the runs have.
 * @param {Outline} outline Its run must not be empty.
 */
export function questionOf({ run, against }) {
  const { place, search, onlyChanged, unfolded, insistsOn } = state;
  const tick = tickAt(run, place.follow ? Infinity : indexOfTick(run, place.tick || "0"));
  const compared = against && has(against, tick) ? against : null;
  return {
    run: run.id,
    against: compared?.id ?? "",
    revisions: [run.revision, compared?.revision],
    tick,
    stage: place.stage,
    entity: place.entity,
    insist: insistsOn === place.entity ? "1" : "",
    axes: [place.across, place.up],
    search,
    onlyChanged,
    unfolded,
  };
}

/**
 * Fetches the answers of all the panels.
 * @param {Question} question
 * @returns {Promise<Screen>}
 */
export async function readScreen(question) {
  const { run, against, tick } = question;
  // The server refuses a stage that the tick does not have, so first ask which stages it has.
  const whole = question.stage ? await ask("moment", { run, against, tick }) : null;
  const stage = whole && Number(question.stage) < whole.stages.length ? question.stage : "";
  const at = { run, against, tick, stage };
  const selected = ask("entity", { ...at, entity: question.entity });
  const [moment, entity, referrers, events, levels, plane] = await Promise.all([
    ask("moment", at),
    selected,
    ask("referrers", { ...at, entity: question.entity, insist: question.insist }),
    ask("events", at),
    selected.then((entity) => readTree(question, at, entity)),
    readMap(question, at),
  ]);
  return { question, moment, stage, entity, referrers, events, levels, ...plane };
}

/**
 * Fetches the possible axes of the map, chooses two, and fetches the points.
 * @param {Question} question
 * @param {import("./api.js").Parameters} at The runs, the tick and the stage.
 */
async function readMap(question, at) {
  const axes = await ask("axes", at);
  const chosen = chooseAxes(axes, question.axes);
  const [x, y] = chosen;
  const map = x
    ? await ask("map", {
        ...at,
        entity: question.entity,
        xComponent: x.component,
        xField: x.field,
        yComponent: y.component,
        yField: y.field,
      })
    : { points: [], others: [], stride: 1 };
  return { axes, chosen, map };
}

/**
 * After a step by one tick, asks for the next tick in the same direction and ignores the answer.
 * The server then has that tick cached if the person steps again.
 * @param {Outline} outline
 * @param {Question} last
 * @param {Question} now
 */
export function readAhead({ run }, last, now) {
  const from = indexOfTick(run, last.tick);
  const to = indexOfTick(run, now.tick);
  if (Math.abs(to - from) !== 1) return;
  ask("moment", { run: now.run, against: now.against, tick: tickAt(run, 2 * to - from) }).catch(
    () => {},
  );
}

/**
 * Fetches the unfolded levels of the tree. The ancestors of the selected entity count as unfolded,
 * unless the person has folded them since selecting it.
 * @param {Question} question
 * @param {import("./api.js").Parameters} at
 * @param {Answers["entity"]} selected
 */
async function readTree({ search, onlyChanged, unfolded }, at, { id, ancestors }) {
  // The ids from the root down to the selected entity.
  const way = [...ancestors.toReversed(), id ?? ""].slice(0, DEEPEST);
  /** @type {Screen["levels"]} */
  const levels = new Map();
  // This is a queue: the loop also visits the parents that it adds.
  const parents = new Set([""]);
  for (const parent of parents) {
    const level = await ask("entities", {
      ...at,
      parent,
      search,
      changed: onlyChanged ? "1" : "",
      limit: `${unfolded[parent] || ROWS}`,
      reveal: way[parent ? way.indexOf(parent) + 1 : 0] ?? "",
    });
    levels.set(parent, level);
    const isFiltered = onlyChanged || search.trim();
    for (const row of [...level.rows, ...(level.revealed ? [level.revealed] : [])]) {
      const leadsThere = !isFiltered && way.slice(0, -1).includes(row.id);
      if (row.hasChildren && (unfolded[row.id] ?? leadsThere)) parents.add(row.id);
    }
  }
  return levels;
}
