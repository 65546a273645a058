// Converts between ticks and their indices. A tick is a decimal string, and its index is the number
// of the run's ticks before it. The server lists a run's ticks as strides of evenly spaced ticks.

/** @typedef {import("./api.js").Run} Run */

/**
 * The index of the run's latest tick at or before `tick`, or 0 if there is none.
 * @param {Run} run
 * @param {string} tick
 */
export function indexOfTick({ strides }, tick) {
  let reached = 0;
  for (const { first, step, count } of strides) {
    const distance = BigInt(tick) - BigInt(first);
    if (distance < 0) break;
    reached += Math.min(count, Number(distance / BigInt(step)) + 1);
  }
  return Math.max(0, reached - 1);
}

/**
 * The tick at `index`, which is clamped to the run. The run must not be empty.
 * @param {Run} run
 * @param {number} index
 */
export function tickAt({ strides, count }, index) {
  let left = Math.max(0, Math.min(index, count - 1));
  let at = 0;
  while (left >= strides[at].count) left -= strides[at++].count;
  return String(BigInt(strides[at].first) + BigInt(left) * BigInt(strides[at].step));
}

/**
 * Whether the run has exactly this tick.
 * @param {Run} run
 * @param {string} tick
 */
export const has = (run, tick) => run.count > 0 && tickAt(run, indexOfTick(run, tick)) === tick;

/**
 * The first tick that has been rewritten since the revision `seen`, or null if none has. A run's
 * revision rises by one each time that existing ticks are rewritten, as by a rollback.
 * @param {Run} run
 * @param {number} seen
 * @returns {?bigint}
 */
export function staleFrom({ revision, rewrites }, seen) {
  const missed = revision - seen;
  if (missed === 0) return null;
  // The server has been restarted, or no longer remembers that revision. So everything is stale.
  if (missed < 0 || missed > rewrites.length) return 0n;
  return rewrites
    .slice(-missed)
    .map(BigInt)
    .reduce((a, b) => (a < b ? a : b));
}
