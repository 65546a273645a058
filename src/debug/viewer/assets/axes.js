// Which two fields the map goes by.

/** @typedef {import("./api.js").Axis} Axis */

const PLACE_WORDS = ["position", "pos", "location", "loc", "translation", "coords", "coordinates"];

/**
 * Those that were chosen, if the world has them. Otherwise two that look like a position.
 * @param {Axis[]} axes
 * @param {string[]} chosen Their titles.
 * @returns {Axis[]} Two, or none if there are no numbers.
 */
export function chooseAxes(axes, chosen) {
  /** @param {Axis} axis */
  const partner = (axis) => {
    const siblings = axes.filter((other) => holder(other) === holder(axis));
    const named = last(axis) === "x" ? siblings.find((other) => last(other) === "y") : undefined;
    return named ?? siblings[siblings.indexOf(axis) + 1];
  };
  /** @param {Axis} axis */
  const merit = (axis) =>
    (partner(axis) ? 4 : 0) +
    (words(axis.title).some((word) => PLACE_WORDS.includes(word)) ? 2 : 0) +
    (last(axis) === "x" ? 1 : 0);
  // Comparing each with each would take long for a map of numbers.
  const candidates = axes.filter((axis, at) => at < 200 || ["x", "0"].includes(last(axis)));
  const [first] = candidates.slice(0, 400).toSorted((a, b) => merit(b) - merit(a));
  if (!first) return [];
  const usual = [first, partner(first) ?? axes.find((axis) => axis !== first) ?? first];
  return usual.map((axis, at) => axes.find(({ title }) => title === chosen[at]) ?? axis);
}

/** @param {string} title */
const words = (title) =>
  title
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .match(/\p{L}+|\d+/gu) ?? [];

/** @param {Axis} axis */
const last = ({ title }) => words(title).at(-1) ?? "";

/**
 * The component, and the struct or list in it, that a field is part of.
 * @param {Axis} axis
 */
const holder = ({ component, field }) => `${component} ${field.replace(/[.[]?[^.[]*$/, "")}`;
