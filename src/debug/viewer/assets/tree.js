// The panel that lists the entities: as a tree, or as a flat list while a filter is set.

import { button, checkbox, counted, reveal, valueOf } from "./controls.js";
import { select } from "./moves.js";
import { ROWS } from "./reading.js";
import { state, wish } from "./state.js";
import { h } from "./vendor/preact.js";

/** @typedef {import("./reading.js").Screen} Screen */

export function Tree() {
  const { screen, search, onlyChanged, outline } = state;
  const field = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search id, GUID, component or text",
    "aria-label": "Search",
    value: search,
    onInput: (/** @type {Event} */ event) => wish({ search: valueOf(event) }),
  });
  const label = outline?.against ? "Only what differs" : "Only what changed";
  const filter = checkbox("only-changed", label, onlyChanged, (onlyChanged) =>
    wish({ onlyChanged }),
  );
  return [
    h("div", { class: "bar" }, field, filter),
    h("div", { id: "tree", class: "scroll values" }, screen && [top(screen), level(screen, "")]),
  ];
}

/**
 * The first row, which stands for the world itself. Selecting it shows the resources.
 * @param {Screen} screen
 */
function top(screen) {
  const name = counted(screen.levels.get("")?.total ?? 0, "entity", "entities");
  const rest = { components: [], changed: false, hasChildren: false, alive: true };
  return row(screen, { id: "world", name, ...rest });
}

/**
 * The children of `parent`, each followed by its own, or null if `parent` is folded.
 * @param {Screen} screen
 * @param {string} parent An entity's id, or "" for the top level.
 * @returns {import("preact").ComponentChild}
 */
function level(screen, parent) {
  const listed = screen.levels.get(parent);
  if (!listed) return null;
  const { rows, revealed, more } = listed;
  /** @param {import("./api.js").Row} entity */
  const branch = (entity) =>
    h("div", { key: entity.id }, row(screen, entity), level(screen, entity.id));
  const isFiltered = screen.question.search || screen.question.onlyChanged;
  return h(
    "div",
    { class: parent ? "children" : "" },
    rows.map(branch),
    more && button("plain link", "", () => unfold(parent, 2 * rows.length), "Show more"),
    revealed && branch(revealed),
    rows.length === 0 && isFiltered && h("p", { class: "faint children" }, "Nothing matches."),
  );
}

/**
 * @param {Screen} screen
 * @param {import("./api.js").Row} entity
 */
function row(screen, { id, name, components, changed, hasChildren, alive }) {
  const isOpen = screen.levels.has(id);
  const isSelected = id === (screen.entity.id ?? screen.question.entity);
  const toggle = () => unfold(id, isOpen ? 0 : ROWS);
  const classes = Object.entries({ row: true, changed, selected: isSelected, gone: !alive });
  return h(
    "div",
    {
      class: classes.flatMap(([name, has]) => (has ? name : [])).join(" "),
      ref: isSelected ? reveal : null,
    },
    hasChildren
      ? button("plain twist", isOpen ? "Fold" : "Unfold", toggle, isOpen ? "▾" : "▸")
      : h("span", { class: "twist" }),
    button(
      "plain pick",
      id,
      () => select(id),
      h("span", { class: "id" }, id),
      h("span", { class: name === null ? "faint" : "" }, name ?? components.join(", ")),
    ),
  );
}

/**
 * @param {string} id
 * @param {number} count How many children to show. 0 folds the entity.
 */
function unfold(id, count) {
  wish({ unfolded: { ...state.unfolded, [id]: count } });
}
