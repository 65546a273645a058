// Small parts that the panels share. Text from a file is only ever a text node.

import { select } from "./moves.js";
import { h } from "./vendor/preact.js";

/** How a value prints an id. Inside a string, the quotes would have backslashes. */
const ID = /\{"\$id": "([\w:]+)"\}/;

/**
 * @param {string} classes
 * @param {string} title
 * @param {() => unknown} onClick
 * @param {import("preact").ComponentChildren[]} children
 */
export const button = (classes, title, onClick, ...children) =>
  h("button", { type: "button", class: classes, title, onClick }, ...children);

/** @param {string} id */
export const link = (id) => button("plain link", `Go to ${id}`, () => select(id), id);

/**
 * A value or a path, with each id in it as a link.
 * @param {string} text
 */
export const linked = (text) =>
  text.split(ID).map((part, at) => (at % 2 === 1 && part !== "dead" ? link(part) : part));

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
 * A form of one field, which Enter sends.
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
 * As the `ref` of the selected row, it is called only when another is selected.
 * @param {?Element} row
 */
export function reveal(row) {
  row?.scrollIntoView({ block: "nearest" });
}

/** @param {Event} event */
export const valueOf = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/**
 * @param {number} count
 * @param {string} one
 * @param {string} several
 */
export const counted = (count, one, several = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : several}`;
