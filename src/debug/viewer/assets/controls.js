// Small controls that the panels share. Text from a file is always put in text nodes, and is never
// parsed as HTML.

import { followId } from "./searches.js";
import { readable } from "./values.js";
import { h } from "./vendor/preact.js";

/** Matches an entity id in a printed value. In a string the quotes are escaped, so none matches. */
const ID = /\{"\$id": "([\w:]+)"\}/;

/**
 * @param {string} classes
 * @param {string} title
 * @param {() => unknown} onClick
 * @param {import("preact").ComponentChildren[]} children
 */
export const button = (classes, title, onClick, ...children) =>
  h("button", { type: "button", class: classes, title, onClick }, ...children);

/**
 * A link that selects an entity, or goes to its despawn.
 * @param {string} id
 */
export const link = (id) => button("plain link", `Go to ${id}`, () => followId(id), id);

/**
 * Renders a printed value or a path, with each entity id in it as a link.
 * @param {string} text
 */
export const linked = (text) =>
  readable(text)
    .split(ID)
    .map((part, at) => (at % 2 === 1 && part !== "dead" ? link(part) : part));

/**
 * @param {string} id
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => unknown} change
 */
export const checkbox = (id, label, checked, change) =>
  h(
    "label",
    null,
    h("input", { id, type: "checkbox", checked, onChange: () => change(!checked) }),
    ` ${label}`,
  );

/**
 * A drop-down list with a label.
 * @param {string} id
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} value
 * @param {(value: string) => unknown} change
 */
export const choice = (id, label, options, value, change) =>
  h(
    "label",
    null,
    `${label} `,
    h(
      "select",
      { id, value, onChange: (/** @type {Event} */ event) => change(valueOf(event)) },
      options.map(([value, text]) => h("option", { key: value, value }, text)),
    ),
  );

/**
 * A form with one input. Enter calls `send` with the input's text.
 * @param {(text: string) => unknown} send
 * @param {import("preact").ComponentChildren[]} children
 */
export function form(send, ...children) {
  /** @param {Event} event */
  const onSubmit = (event) => {
    event.preventDefault();
    send(/** @type {HTMLElement} */ (event.target).querySelector("input")?.value ?? "");
  };
  return h("form", { onSubmit }, ...children);
}

/**
 * Scrolls a row into view. Use it as the `ref` of the selected row: Preact then calls it only when
 * the selection changes, so a redraw does not undo the person's scrolling.
 * @param {?Element} row
 */
export function reveal(row) {
  row?.scrollIntoView({ block: "nearest" });
}

/** @param {Event} event */
export const valueOf = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/**
 * A number with its noun, such as "1 tick" or "2,000 ticks".
 * @param {number} count
 * @param {string} one
 * @param {string} several
 */
export const counted = (count, one, several = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : several}`;
