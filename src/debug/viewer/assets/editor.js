// The input in which a person changes a value of a live program: one field, or any part of a
// component that contains it.

import { visit } from "./address.js";
import { act, ask, messageOf } from "./api.js";
import { button, form } from "./controls.js";
import { follow } from "./moves.js";
import { attempt } from "./runs.js";
import { show, state } from "./state.js";
import { readable } from "./values.js";
import { h } from "./vendor/preact.js";

/** @typedef {{run: string, tick: string, entity: string, component: string, field: string}} Target */

/**
 * @typedef {object} Edit
 * @property {Target} target
 * @property {string} text Its value so far.
 * @property {?string} outer The path of the field that contains it, if it is not the whole component.
 */

/** @param {Target} target */
export async function startEditing(target) {
  follow(false);
  const place = state.place;
  try {
    const answer = await ask("value", target);
    if (state.place === place) show({ editing: { target, ...answer } });
  } catch (error) {
    show({ refusal: messageOf(error) });
  }
}

/**
 * The input for a new value. Submitting it makes a branch, and goes there.
 * @param {Edit} edit
 */
export function editor({ target, text, outer }) {
  /** @param {string} value */
  const send = (value) =>
    attempt(async () => {
      const { run } = await act("edit", { ...target, value });
      visit({ run, tick: target.tick });
    });
  /** @param {KeyboardEvent} event */
  const onKeyDown = ({ key }) => key === "Escape" && show({ editing: null, refusal: "" });
  const title = "Enter makes a branch with this value. Escape leaves it.";
  // Within JSON, an infinity or a NaN keeps its escape.
  const defaultValue = text.startsWith('{"$float"') ? readable(text) : text;
  const widen = () => startEditing({ ...target, field: outer ?? "" });
  return h(
    "div",
    { key: target.field, class: "editor" },
    form(
      send,
      h("span", { class: "faint" }, target.field || "whole"),
      h("input", { id: "value", title, defaultValue, ref: focusAndSelect, onKeyDown }),
      outer !== null &&
        button("plain", "Widen the edit to the value that contains this", widen, "wider"),
    ),
  );
}

/** @param {?HTMLInputElement} input */
function focusAndSelect(input) {
  input?.focus();
  input?.select();
}
