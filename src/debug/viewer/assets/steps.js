// The panel that draws the steps of a saved undo history as a tree. Each step counts as a tick, and
// its changes are shown against its parent step.
//
// The steps are listed in order. Beside them, each branch runs down a lane of its own.

import { colourOf } from "./canvas.js";
import { button, reveal } from "./controls.js";
import { goToIndex, wantedIndex } from "./moves.js";
import { state } from "./state.js";
import { h } from "./vendor/preact.js";

/** @typedef {import("./api.js").Step} Step */

/**
 * Where a step is drawn, and its relatives by their indices in the list.
 * @typedef {{lane: number, parent: ?number, children: number[]}} Node
 */

/** How many steps are listed on each side of the one in view, so that a redraw stays quick. */
const REACH = 200;
const ROW_HEIGHT = 22;
const LANE_WIDTH = 12;
/** Many lanes are drawn closer together, so that they take no more than this. */
const MAX_GRAPH_WIDTH = 72;

/** @type {WeakMap<Step[], Node[]>} */
const layouts = new WeakMap();

export function Steps() {
  const steps = state.outline?.steps;
  if (!steps) return null;
  const nodes = layoutOf(steps);
  const wanted = wantedIndex();
  const first = Math.max(0, wanted - REACH);
  const end = Math.min(steps.length, wanted + REACH);
  const lanes = 1 + nodes.reduce((most, { lane }) => Math.max(most, lane), 0);
  const width = Math.min(MAX_GRAPH_WIDTH, lanes * LANE_WIDTH);
  const rows = steps.slice(first, end).map((step, at) => {
    const { parent } = nodes[first + at];
    return row(
      step,
      first + at,
      parent !== null && parent !== first + at - 1,
      first + at === wanted,
    );
  });
  const style = { "--graph": `${width + 8}px`, "--row": `${ROW_HEIGHT}px` };
  return [
    h("div", { class: "bar" }, h("h2", null, "Steps")),
    h(
      "div",
      { id: "steps", class: "scroll", style },
      graph(steps, [first, end], width / lanes),
      rows,
    ),
  ];
}

/**
 * The ticks of the branch in view, from the root on. After the step in view it follows the latest
 * children. Undefined unless the run is an undo history.
 */
export function branchInView() {
  const steps = state.outline?.steps;
  if (!steps) return undefined;
  const nodes = layoutOf(steps);
  let tip = wantedIndex();
  while (nodes[tip].children.length > 0) tip = nodes[tip].children.at(-1) ?? tip;
  const branch = [];
  for (let at = /** @type {?number} */ (tip); at !== null; at = nodes[at].parent)
    branch.push(steps[at].tick);
  return branch.toReversed();
}

/**
 * @param {Step} step
 * @param {number} index
 * @param {boolean} isApart Whether its parent is not in the row above.
 * @param {boolean} isWanted
 */
function row({ tick, parent, label, author, current, saved }, index, isApart, isWanted) {
  const remarks = [isApart && `after ${parent}`, saved && "saved", current && "current"];
  const by = author !== null && {
    title: `By author ${author}`,
    style: { color: colourOf(author) },
  };
  return h(
    "div",
    { key: tick, class: isWanted ? "row selected" : "row", ref: isWanted ? reveal : null },
    button(
      "plain pick",
      label,
      () => goToIndex(index),
      h("span", { class: "id" }, tick),
      h("span", { class: "step-label" }, `${label || (parent === null ? "Start" : "")} `),
      h("span", { class: "faint" }, remarks.filter(Boolean).join(", ")),
      by && h("span", { class: "author", ...by }, ` author ${author}`),
    ),
  );
}

/**
 * The dots of the listed steps, and the lines between steps that pass those rows.
 * @param {Step[]} steps
 * @param {number[]} range The index of the first listed step, and the index after the last.
 * @param {number} laneWidth
 */
function graph(steps, [first, end], laneWidth) {
  const nodes = layoutOf(steps);
  /** @param {number} index */
  const x = (index) => 6 + (nodes[index].lane + 0.5) * laneWidth;
  /** @param {number} index */
  const y = (index) => (index - first + 0.5) * ROW_HEIGHT;
  const lines = nodes.flatMap(({ parent }, index) =>
    parent === null || index < first || parent >= end
      ? []
      : `M${x(parent)} ${y(parent)}L${x(index)} ${y(parent + 0.5)}V${y(index)}`,
  );
  const dots = steps.slice(first, end).map(({ author }, at) => {
    const fill = author === null ? "currentColor" : colourOf(author);
    return h("circle", { cx: x(first + at), cy: y(first + at), r: 3.5, fill });
  });
  const box = { width: MAX_GRAPH_WIDTH + 8, height: (end - first) * ROW_HEIGHT };
  return h("svg", { ...box, "aria-hidden": true }, h("path", { d: lines.join("") }), dots);
}

/**
 * Gives each step a lane. A first child stays in its parent's lane. Any other takes the first lane
 * that is free from its parent's row on.
 * @param {Step[]} steps
 */
function layoutOf(steps) {
  const known = layouts.get(steps);
  if (known) return known;
  const indices = new Map(steps.map(({ tick }, index) => [tick, index]));
  /** @type {Node[]} */
  const nodes = steps.map(({ parent }) => ({
    lane: 0,
    parent: indices.get(parent ?? "") ?? null,
    children: [],
  }));
  nodes.forEach(({ parent }, index) => parent !== null && nodes[parent].children.push(index));

  /** The last row that each lane is in use for. */
  const lastRows = /** @type {number[]} */ ([]);
  /**
   * Puts a step and its line of first children into a lane.
   * @param {number} start
   * @param {number} row The row from which the lane is needed.
   */
  const place = (start, row) => {
    const free = lastRows.findIndex((last) => last < row);
    const lane = free < 0 ? lastRows.length : free;
    for (let at = start; at !== undefined; at = nodes[at].children[0]) {
      nodes[at].lane = lane;
      lastRows[lane] = at;
    }
  };
  place(0, 0);
  nodes.forEach(({ children }, row) => children.slice(1).forEach((child) => place(child, row)));
  layouts.set(steps, nodes);
  return nodes;
}
