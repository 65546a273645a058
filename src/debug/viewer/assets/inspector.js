// The inspector panel. It shows the fields of the selected entity, and marks those that changed at
// this tick or that differ in the other run.

import { visit } from "./address.js";
import { button, counted, link, linked } from "./controls.js";
import { editor, startEditing } from "./editor.js";
import { eventList, referrerList, systemLink } from "./relations.js";
import { findChange, findDespawn } from "./searches.js";
import { show, state } from "./state.js";
import { h } from "./vendor/preact.js";

/** @typedef {import("./reading.js").Screen} Screen */
/** @typedef {import("./api.js").Field} Field */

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
    moment.failure && h("p", { id: "failure", class: "bad" }, moment.failure.message),
    lacking && h("p", { class: "bad" }, lacking),
    moment.otherLacksStage &&
      h(
        "p",
        { class: "bad" },
        `${outline?.against?.name} has no such stage, so nothing is compared. Choose the whole tick.`,
      ),
    question.against &&
      h(
        "p",
        { class: "legend" },
        h("span", null, outline?.run.name),
        h("span", { class: "other" }, outline?.against?.name),
      ),
    facts(screen),
    entity.components.map((values) => component(screen, values)),
    referrerList(screen),
    eventList(screen),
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
    !alive &&
      h(
        "p",
        { class: "faint" },
        "Not alive at this tick.",
        !aliveBefore &&
          button("plain link", "", () => findDespawn(question.entity), "Go to its despawn"),
      ),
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
        { id: "children", class: "faint scroll" },
        `${counted(childCount, "child", "children")}: `,
        children.map(link),
        childCount > children.length && "…",
      ),
  ];
}

/**
 * The table of one component. A long one shows its first fields, and any later ones that changed.
 * @param {Screen} screen
 * @param {import("./api.js").Entity["components"][number]} component
 */
function component(screen, { name, fields, registered }) {
  if (!registered) return debugText(name, fields[0]);
  // The brackets keep this key apart from the titles of values in `state.expanded`.
  const key = JSON.stringify([name]);
  const isWanted = (/** @type {Field} */ field, /** @type {number} */ at) =>
    at < MAX_FIELDS || field.text !== field.before;
  const shown = state.expanded.includes(key)
    ? fields
    : fields.filter(isWanted).slice(0, 2 * MAX_FIELDS);
  const { editing } = state;
  const isPresent = fields.some(({ text }) => text !== null);
  const editWhole = () => startEditing(targetOf(screen, name, ""));
  return h(
    "section",
    { key },
    h(
      "h3",
      null,
      name,
      isEditable(screen) &&
        isPresent &&
        fields[0].path !== "" &&
        button("plain", `Replace the whole of ${name}`, editWhole, "edit whole"),
    ),
    editing?.target.component === name && editor(editing),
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
 * A component whose type is not registered, by its `Debug` text.
 * @param {string} name
 * @param {Field} field
 */
function debugText(name, { text, before }) {
  /** @param {?string} quoted */
  const plain = (quoted) => value(name, quoted && JSON.parse(quoted));
  return h(
    "section",
    { key: name },
    h("h3", null, name, h("span", { class: "faint" }, " · not registered")),
    h("p", { class: text === before ? "id" : "id changed" }, plain(text)),
    text !== before && h("p", { class: "id faint" }, "was ", plain(before)),
  );
}

/**
 * An edit is made to the world at the end of a tick, which a failed tick does not have.
 * @param {Screen} screen
 */
const isEditable = ({ stage, moment }) =>
  state.outline?.program?.steerable && !stage && !moment.failure;

/**
 * @param {Screen} screen
 * @param {string} component
 * @param {string} field
 */
function targetOf({ question: { run, tick, entity } }, component, field) {
  return { run, tick, entity, component, field };
}

/**
 * One field: its path, its value, its earlier or other value, the systems that changed it, and its
 * buttons.
 * @param {Screen} screen
 * @param {string} component
 * @param {Field} field
 */
function row(screen, component, { path, title, text, before, numeric, systems }) {
  const { stage } = screen;
  const { entity, against } = screen.question;
  const field = { entity, component, field: path };
  const plot = () => visit({ plotEntity: entity, plotComponent: component, plotField: path });
  const edit = () => startEditing(targetOf(screen, component, path));
  return h(
    "tr",
    { key: path, class: text === before ? "" : "changed" },
    h("td", null, path ? linked(path) : "value"),
    h(
      "td",
      null,
      h("span", { class: "now" }, value(title, text)),
      !against && text !== before && h("div", { class: "faint" }, "was ", value(title, before)),
      !stage &&
        systems.length > 0 &&
        h(
          "div",
          { class: "faint" },
          text === before && !against ? "changed and back by " : "by ",
          systems.map(systemLink),
        ),
    ),
    against && h("td", { class: "other" }, value(title, before)),
    h(
      "td",
      { class: "actions" },
      isEditable(screen) && text !== null && button("plain", `Edit ${title}`, edit, "edit"),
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
