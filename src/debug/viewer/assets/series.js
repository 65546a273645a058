// Fetches the points of the plot for each run in view. It asks for a range of ticks at a time, and
// goes on asking as the runs grow.

import { askAsOf, messageOf } from "./api.js";
import { show, state, until } from "./state.js";
import { branchInView } from "./steps.js";
import { staleFrom, tickAt } from "./ticks.js";

/**
 * The values of one field in one run, as far as they have been fetched.
 * @typedef {object} Series
 * @property {{run: string, entity: string, component: string, field: string, to: string}} of In an
 *   undo history, `to` is the last step of the branch that is plotted.
 * @property {number} revision The run's revision when the points were fetched.
 * @property {import("./api.js").Point[]} points Each value lasts until the next point.
 * @property {bigint} end The first tick that has not been read.
 * @property {string} fault The server's error, if it has refused the question.
 */

/** How long to wait, if nothing redraws the page, before looking for more to fetch. */
const RETRY_MS = 1000;

/**
 * The series of each run in view, without the points of ticks that have since been rewritten.
 * @returns {{series: Series, run: import("./reading.js").NamedRun, isComplete: boolean}[]}
 */
export function plotted() {
  const { outline, place } = state;
  if (!outline || !place.plotEntity) return [];
  const { plotEntity: entity, plotComponent: component, plotField: field } = place;
  const runs = [outline.run, ...(outline.against ? [outline.against] : [])];
  return runs.map((run) => {
    const to = (run === outline.run && branchInView()?.at(-1)) || "";
    const of = { run: run.id, entity, component, field, to };
    const { revision } = run;
    const kept = state.series.find((series) => JSON.stringify(series.of) === JSON.stringify(of));
    let series = kept ?? { of, revision, points: [], end: 0n, fault: "" };
    const stale = staleFrom(run, series.revision);
    if (stale !== null) {
      const points = series.points.filter(({ tick }) => BigInt(tick) < stale);
      series = { of, revision, points, end: stale < series.end ? stale : series.end, fault: "" };
    }
    const isComplete = run.count === 0 || series.end > BigInt(to || tickAt(run, Infinity));
    return { series, run, isComplete };
  });
}

/** Runs for ever. It extends whichever incomplete series is the furthest behind. */
export async function keepReadingSeries() {
  for (;;) {
    const all = plotted();
    const open = all.filter(({ series, isComplete }) => !isComplete && !series.fault);
    const [next] = open.toSorted((a, b) => Number(a.series.end - b.series.end));
    const longer = next && (await extended(next.series));
    if (longer)
      show({ series: all.map(({ series }) => (series === next.series ? longer : series)) });
    else await until("draw", RETRY_MS);
  }
}

/**
 * Fetches the next range of ticks, and returns a copy of `series` with their points added.
 * @param {Series} series
 * @returns {Promise<?Series>} Null if there are no new ticks, or no answer that counts.
 */
async function extended(series) {
  try {
    const parameters = { ...series.of, from: `${series.end}` };
    const answer = await askAsOf("series", parameters, [series.revision]);
    if (!answer) return null;
    const { points, until } = answer;
    // An answer always starts with the value at its first tick, even if that is no change.
    const last = series.points.at(-1);
    const first = points[0];
    const repeats = last && last.number === first?.number && last.mark === first.mark;
    if (until === null) return null;
    const more = points.slice(repeats ? 1 : 0);
    return { ...series, points: series.points.concat(more), end: BigInt(until) + 1n };
  } catch (error) {
    return { ...series, points: [], fault: messageOf(error) };
  }
}
