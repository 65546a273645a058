// Prepares printed values for a person to read.

/** Matches a float that JSON has no syntax for. In a string the quotes are escaped, so none matches. */
const FLOAT = /\{"\$float": "(-?inf|NaN|0x[0-9a-f]+)"\}/g;

/**
 * Writes each infinity and NaN by its usual sign. A NaN may arrive as its bits.
 * @param {string} text
 */
export const readable = (text) =>
  text.replace(FLOAT, (_, name) => (name.endsWith("inf") ? name.replace("inf", "∞") : "NaN"));

/**
 * A time such as "1.25 ms".
 * @param {number} seconds
 */
export const duration = (seconds) => scaled(seconds * 1e6, ["µs", "ms", "s"]);

/**
 * A size such as "48.1 KB".
 * @param {number} bytes
 */
export const size = (bytes) => scaled(bytes, ["B", "KB", "MB", "GB"]);

/**
 * @param {number} amount In the first unit.
 * @param {string[]} units Each is a thousand times the one before.
 */
function scaled(amount, units) {
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(1, amount)) / 3));
  return `${Number((amount / 1000 ** power).toPrecision(3))} ${units[power]}`;
}
