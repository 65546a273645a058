// Counting in the ticks of a run. A tick is text, and its place is how many come before it.

/** @typedef {import("./api.js").Run} Run */

/**
 * The place of the latest tick that is not after this one, or else of the first.
 * @param {Run} run
 * @param {string} tick
 */
export function placeOf({ strides }, tick) {
  let reached = 0;
  for (const { first, step, count } of strides) {
    const distance = BigInt(tick) - BigInt(first);
    if (distance < 0) break;
    reached += Math.min(count, Number(distance / BigInt(step)) + 1);
  }
  return Math.max(0, reached - 1);
}

/**
 * The tick at a place, or the nearest that there is. The run is not empty.
 * @param {Run} run
 * @param {number} place
 */
export function tickAt({ strides, count }, place) {
  let [left, at] = [Math.max(0, Math.min(place, count - 1)), 0];
  while (left >= strides[at].count) left -= strides[at++].count;
  return String(BigInt(strides[at].first) + BigInt(left) * BigInt(strides[at].step));
}

/**
 * @param {Run} run
 * @param {string} tick
 */
export const has = (run, tick) => run.count > 0 && tickAt(run, placeOf(run, tick)) === tick;

/**
 * The first tick of which what was read at a revision no longer holds, if there is one.
 * @param {Run} run
 * @param {number} seen
 * @returns {?bigint}
 */
export function staleFrom({ revision, rewrites }, seen) {
  const missed = revision - seen;
  if (missed === 0) return null;
  if (missed < 0 || missed > rewrites.length) return 0n;
  return rewrites
    .slice(-missed)
    .map(BigInt)
    .reduce((a, b) => (a < b ? a : b));
}
