// Chooses the two numeric fields that the map uses as its axes.

/** @typedef {import("./api.js").Axis} Axis */

/** Words which suggest that a field is a position. */
const PLACE_WORDS = ["position", "pos", "location", "loc", "translation", "coords", "coordinates"];

/**
 * Returns the axes that the person has chosen, if the world has them. The default is the pair of
 * fields that looks the most like a position.
 * @param {Axis[]} axes All the numeric fields.
 * @param {string[]} chosen The titles of the horizontal and the vertical axis.
 * @returns {Axis[]} Two axes, or none if there is no numeric field.
 */
export function chooseAxes(axes, chosen) {
  /**
   * The vertical axis that goes with `axis`: the `y` beside an `x`, or else the next sibling.
   * @param {Axis} axis
   */
  const partner = (axis) => {
    const siblings = axes.filter((other) => holder(other) === holder(axis));
    const named = last(axis) === "x" ? siblings.find((other) => last(other) === "y") : undefined;
    return named ?? siblings[siblings.indexOf(axis) + 1];
  };
  /**
   * Ranks a horizontal axis: first by having a partner, then by its words, then by being an `x`.
   * @param {Axis} axis
   */
  const merit = (axis) =>
    (partner(axis) ? 4 : 0) +
    (words(axis.title).some((word) => PLACE_WORDS.includes(word)) ? 2 : 0) +
    (last(axis) === "x" ? 1 : 0);
  // `merit` scans all the axes, and a component that is a map of numbers can have thousands. So
  // rank only the first ones, and those that look like a first coordinate.
  const candidates = axes.filter((axis, at) => at < 200 || ["x", "0"].includes(last(axis)));
  const [first] = candidates.slice(0, 400).toSorted((a, b) => merit(b) - merit(a));
  if (!first) return [];
  const usual = [first, partner(first) ?? axes.find((axis) => axis !== first) ?? first];
  return usual.map((axis, at) => axes.find(({ title }) => title === chosen[at]) ?? axis);
}

/**
 * Splits a title into lower-case words and numbers, also within camel case.
 * @param {string} title
 */
const words = (title) =>
  title
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .match(/\p{L}+|\d+/gu) ?? [];

/**
 * The last word of an axis's title.
 * @param {Axis} axis
 */
const last = ({ title }) => words(title).at(-1) ?? "";

/**
 * A key for the struct or the list that holds a field. Sibling fields have the same key.
 * @param {Axis} axis
 */
const holder = ({ component, field }) => `${component} ${field.replace(/[.[]?[^.[]*$/, "")}`;
