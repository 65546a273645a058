// The inspector panel. It shows the fields of the selected entity, and marks those that changed at
// this tick or that differ in the other run.

import { visit } from "./address.js";
import { act } from "./api.js";
import { button, counted, form, link, linked } from "./controls.js";
import { follow, goToStage } from "./moves.js";
import { attempt } from "./runs.js";
import { findChange } from "./searches.js";
import { show, state } from "./state.js";
import { h } from "./vendor/preact.js";

/** @typedef {import("./reading.js").Screen} Screen */
/** @typedef {import("./api.js").Field} Field */
/** @typedef {{run: string, tick: string, entity: string, component: string, field: string}} Edit */

/** How many unchanged fields of a component are shown until "Show all" is clicked. */
const MAX_FIELDS = 100;
/** How much of a value is shown until "Show all" is clicked. */
const MAX_CHARACTERS = 1000;

export function Inspector() {
  const { screen, outline } = state;
  if (!screen) return null;
  const { question, stage, moment, entity } = screen;
  const system = stage ? `, after ${moment.stages[Number(stage)]}` : "";
  const lacking =
    outline?.against && !question.against && `${outline.against.name} lacks this tick.`;
  return [
    h(
      "h2",
      null,
      question.entity === "world" ? "Resources" : `Entity ${question.entity}`,
      h("span", { class: "faint" }, ` at tick ${question.tick}${system}`),
    ),
    lacking && h("p", { class: "bad" }, lacking),
    question.against &&
      h(
        "p",
        { class: "legend" },
        h("span", null),
        h("span", null, outline?.run.name),
        h("span", { class: "other" }, outline?.against?.name),
      ),
    facts(screen),
    entity.components.map((values) => component(screen, values)),
  ];
}

/**
 * The lines above the components: whether the entity is alive, its GUID, its parent and children.
 * @param {Screen} screen
 */
function facts({ question, entity }) {
  const { alive, aliveBefore, guid, parent, parentBefore, children, childCount } = entity;
  const life = question.against
    ? ["Only in the other run.", "Only in this run."]
    : ["Despawned here.", "Spawned here."];
  const isMoved = alive && aliveBefore && parent !== parentBefore;
  const was = question.against ? "the other run has " : "was ";
  /** @param {?string} id */
  const place = (id) => (id ? ["child of ", link(id)] : "a root");
  return [
    alive !== aliveBefore && h("p", { class: "changed" }, life[Number(alive)]),
    !alive && h("p", { class: "faint" }, "Not alive at this tick."),
    guid && h("p", { class: "faint id" }, guid),
    (parent || isMoved) &&
      h(
        "p",
        { id: "parent", class: isMoved ? "changed" : "faint" },
        parent ? ["Child of ", link(parent)] : "A root",
        isMoved && h("span", { class: "faint" }, ` · ${was}`, place(parentBefore)),
      ),
    childCount > 0 &&
      h(
        "p",
        { id: "children", class: "faint" },
        `${counted(childCount, "child", "children")}: `,
        children.map(link),
        childCount > children.length && "…",
      ),
  ];
}

/**
 * The table of one component. A long one shows its first fields, and any later ones that changed.
 * @param {Screen} screen
 * @param {{name: string, fields: Field[]}} component
 */
function component(screen, { name, fields }) {
  // The brackets keep this key apart from the titles of values in `state.expanded`.
  const key = JSON.stringify([name]);
  const isWanted = (/** @type {Field} */ field, /** @type {number} */ at) =>
    at < MAX_FIELDS || field.text !== field.before;
  const shown = state.expanded.includes(key)
    ? fields
    : fields.filter(isWanted).slice(0, 2 * MAX_FIELDS);
  return h(
    "section",
    { key },
    h("h3", null, name),
    h(
      "table",
      { class: screen.question.against ? "compared" : "" },
      h(
        "tbody",
        null,
        shown.map((field) => row(screen, name, field)),
      ),
    ),
    shown.length < fields.length && expander(key, counted(fields.length, "field")),
  );
}

/**
 * One field: its path, its value, its earlier or other value, the systems that changed it, and its
 * buttons.
 * @param {Screen} screen
 * @param {string} component
 * @param {Field} field
 */
function row({ question, stage }, component, { path, title, text, before, numeric, systems }) {
  const { run, tick, entity, against } = question;
  const field = { entity, component, field: path };
  const edit = { run, tick, ...field };
  const isEdited = JSON.stringify(edit) === JSON.stringify(state.editing);
  const isEditable = state.outline?.program?.steerable && text !== null && !stage;
  const plot = () => visit({ plotEntity: entity, plotComponent: component, plotField: path });
  const startEditing = () => {
    follow(false);
    show({ editing: edit });
  };
  /** @param {import("./api.js").System} system */
  const by = ({ stage, name }) =>
    button("plain system", `Go to the stage ${name}`, () => goToStage(`${stage}`), name);
  return h(
    "tr",
    { key: path, class: text === before ? "" : "changed" },
    h("td", null, path ? linked(path) : "value"),
    h(
      "td",
      null,
      isEdited ? editor(edit, text ?? "") : h("span", { class: "now" }, value(title, text)),
      !against && text !== before && h("div", { class: "faint" }, "was ", value(title, before)),
      !stage &&
        systems.length > 0 &&
        h(
          "div",
          { class: "faint" },
          text === before && !against ? "changed and back by " : "by ",
          systems.map(by),
        ),
    ),
    against && h("td", { class: "other" }, value(title, before)),
    h(
      "td",
      { class: "actions" },
      isEditable && button("plain", `Edit ${title}`, startEditing, "edit"),
      numeric && button("plain", `Plot ${title}`, plot, "plot"),
      button("plain", `Why is ${title} so`, () => findChange(field, title, "last"), "why"),
      button(
        "plain",
        `Previous change of ${title}`,
        () => findChange(field, title, "previous"),
        "◂",
      ),
      button("plain", `Next change of ${title}`, () => findChange(field, title, "next"), "▸"),
    ),
  );
}

/**
 * Renders a printed value, and cuts it short if it is long.
 * @param {string} title
 * @param {?string} text Null if the field does not exist.
 */
function value(title, text) {
  if (text === null) return "(none)";
  // JSON has no syntax for these floats, so they arrive wrapped in an object.
  text = text.replace(/\{"\$float": "(-?inf|NaN)"\}/g, "$1");
  if (text.length <= MAX_CHARACTERS || state.expanded.includes(title)) return linked(text);
  return [
    linked(text.slice(0, MAX_CHARACTERS)),
    "… ",
    expander(title, counted(text.length, "character")),
  ];
}

/**
 * The "Show all" button of a long value or component.
 * @param {string} key What to add to `state.expanded`.
 * @param {string} all How much there is, such as "300 fields".
 */
const expander = (key, all) =>
  button("plain link", "", () => show({ expanded: [...state.expanded, key] }), `Show all ${all}`);

/**
 * The input for a field's new value. Submitting it makes a branch, and goes there.
 * @param {Edit} edit
 * @param {string} text
 */
function editor(edit, text) {
  /** @param {string} value */
  const send = (value) =>
    attempt(async () => {
      const { run } = await act("edit", { ...edit, value });
      visit({ run, tick: edit.tick });
    });
  /** @param {KeyboardEvent} event */
  const onKeyDown = ({ key }) => key === "Escape" && show({ editing: null, refusal: "" });
  const title = "Enter makes a branch with this value. Escape leaves it.";
  return form(
    send,
    h("input", { id: "value", title, defaultValue: text, ref: focusAndSelect, onKeyDown }),
  );
}

/** @param {?HTMLInputElement} input */
function focusAndSelect(input) {
  input?.focus();
  input?.select();
}
