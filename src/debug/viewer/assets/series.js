// Reads the plotted field of each run that is in view, a stretch at a time, and keeps up with them.

import { Unanswered, ask, messageOf } from "./api.js";
import { show, state, until } from "./state.js";
import { staleFrom, tickAt } from "./ticks.js";

/**
 * @typedef {object} Series
 * @property {{run: string, entity: string, component: string, field: string}} of
 * @property {number} revision That of the run when the points were read.
 * @property {import("./api.js").Point[]} points Each holds until the next.
 * @property {bigint} end The first tick that has not been read.
 * @property {string} fault
 */

const RETRY_MS = 1000;

/**
 * What is known of the plotted field, less all that its runs have rewritten since it was read.
 * @returns {{series: Series, run: import("./reading.js").NamedRun, isComplete: boolean}[]}
 */
export function plotted() {
  const { outline, place } = state;
  if (!outline || !place.plotEntity) return [];
  const [entity, component, field] = [place.plotEntity, place.plotComponent, place.plotField];
  const runs = [outline.run, ...(outline.against ? [outline.against] : [])];
  return runs.map((run) => {
    const [of, { revision }] = [{ run: run.id, entity, component, field }, run];
    const kept = state.series.find((it) => JSON.stringify(it.of) === JSON.stringify(of));
    let series = kept ?? { of, revision, points: [], end: 0n, fault: "" };
    const stale = staleFrom(run, series.revision);
    if (stale !== null) {
      const points = series.points.filter(({ tick }) => BigInt(tick) < stale);
      series = { of, revision, points, end: stale < series.end ? stale : series.end, fault: "" };
    }
    const isComplete = run.count === 0 || series.end > BigInt(tickAt(run, Infinity));
    return { series, run, isComplete };
  });
}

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
 * @param {Series} series
 * @returns {Promise<?Series>} Nothing if there is no more for now.
 */
async function extended(series) {
  try {
    const { points, until } = await ask("series", { ...series.of, from: `${series.end}` });
    const [last, first] = [series.points.at(-1), points[0]];
    const repeats = last && last.number === first?.number && last.mark === first.mark;
    if (until === null) return null;
    const more = points.slice(repeats ? 1 : 0);
    return { ...series, points: series.points.concat(more), end: BigInt(until) + 1n };
  } catch (error) {
    return error instanceof Unanswered ? null : { ...series, points: [], fault: messageOf(error) };
  }
}
