// Reads the runs, and then all that the panels show of one moment.

import { ask } from "./api.js";
import { chooseAxes } from "./axes.js";
import { state } from "./state.js";
import { has, placeOf, tickAt } from "./ticks.js";

/** @typedef {import("./api.js").Answers} Answers */
/** @typedef {import("./api.js").Run & {id: string, name: string}} NamedRun */

/**
 * @typedef {object} Outline
 * @property {Answers["runs"]["runs"]} runs
 * @property {?import("./api.js").Program} program
 * @property {NamedRun} run
 * @property {?NamedRun} against
 * @property {Answers["bars"]} bars
 * @property {Answers["steps"]} steps
 */

/**
 * Everything that a screen depends on. While this stays the same, so does the screen.
 * @typedef {ReturnType<typeof questionOf>} Question
 */

/**
 * @typedef {object} Screen
 * @property {Question} question
 * @property {Answers["moment"]} moment
 * @property {string} stage The one that was asked for, if the tick has it.
 * @property {Answers["entity"]} entity
 * @property {Map<string, Answers["entities"]>} levels The rows of the tree, by their parents.
 * @property {Answers["axes"]} axes
 * @property {Answers["axes"]} chosen
 * @property {Answers["map"]} map
 */

export const ROWS = 100;
const BARS = 1000;
/** The tree is unfolded by itself to no greater depth. */
const DEEPEST = 256;

/** @returns {Promise<Outline>} */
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

  const last = state.outline;
  const isSame = last && JSON.stringify(last.run) === JSON.stringify(run);
  const bars = isSame ? last.bars : await ask("bars", { run: run.id, most: `${BARS}` });
  const steps = isSame ? last.steps : await ask("steps", { run: run.id });
  return { runs, program, run, against, bars, steps };
}

/** @param {Outline} outline Its run is not empty. */
export function questionOf({ run, against }) {
  const { place, search, onlyChanged, unfolded } = state;
  const tick = tickAt(run, place.follow ? Infinity : placeOf(run, place.tick || "0"));
  const compared = against && has(against, tick) ? against : null;
  return {
    run: run.id,
    against: compared?.id ?? "",
    revisions: [run.revision, compared?.revision],
    tick,
    stage: place.stage,
    entity: place.entity,
    axes: [place.across, place.up],
    search,
    onlyChanged,
    unfolded,
  };
}

/**
 * @param {Question} question
 * @returns {Promise<Screen>}
 */
export async function readScreen(question) {
  const { run, against, tick } = question;
  // Only the tick can tell whether it has the stage.
  const whole = question.stage ? await ask("moment", { run, against, tick }) : null;
  const stage = whole && Number(question.stage) < whole.stages.length ? question.stage : "";
  const at = { run, against, tick, stage };
  const selected = ask("entity", { ...at, entity: question.entity });
  const [moment, entity, levels, plane] = await Promise.all([
    ask("moment", at),
    selected,
    selected.then((entity) => readTree(question, at, entity)),
    readMap(question, at),
  ]);
  return { question, moment, stage, entity, levels, ...plane };
}

/**
 * @param {Question} question
 * @param {import("./api.js").Parameters} at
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
 * After a step, has the server read the next tick in that direction while the person looks at this one.
 * @param {Outline} outline
 * @param {Question} last
 * @param {Question} now
 */
export function readAhead({ run }, last, now) {
  const [from, to] = [placeOf(run, last.tick), placeOf(run, now.tick)];
  if (Math.abs(to - from) !== 1) return;
  ask("moment", { run: now.run, against: now.against, tick: tickAt(run, 2 * to - from) }).catch(
    () => {},
  );
}

/**
 * Only what is unfolded is read. The way to the selection is, unless the person has folded it since.
 * @param {Question} question
 * @param {import("./api.js").Parameters} at
 * @param {Answers["entity"]} selected
 */
async function readTree({ search, onlyChanged, unfolded }, at, { id, ancestors }) {
  const way = [...ancestors.toReversed(), id ?? ""].slice(0, DEEPEST);
  /** @type {Screen["levels"]} */
  const levels = new Map();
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
