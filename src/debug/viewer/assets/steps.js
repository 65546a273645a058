// The panel that lists the steps of a saved undo history. Each step counts as a tick, and its
// changes are shown against its parent step.

import { button, reveal } from "./controls.js";
import { goToIndex, wantedIndex } from "./moves.js";
import { state } from "./state.js";
import { h } from "./vendor/preact.js";

/** How many steps are listed on each side of the one in view, so that a redraw stays quick. */
const REACH = 200;

export function Steps() {
  const steps = state.outline?.steps;
  const wanted = wantedIndex();
  if (!steps) return null;
  const first = Math.max(0, wanted - REACH);
  const rows = steps
    .slice(first, wanted + REACH)
    .map(({ tick, parent, label, current, saved }, at) => {
      const isBranch = parent !== null && parent !== steps[first + at - 1].tick;
      const remarks = [isBranch && `after ${parent}`, saved && "saved", current && "current"];
      const isWanted = first + at === wanted;
      return h(
        "div",
        { key: tick, class: isWanted ? "row selected" : "row", ref: isWanted ? reveal : null },
        button(
          "plain pick",
          label,
          () => goToIndex(first + at),
          h("span", { class: "id" }, tick),
          `${label || "Start"} `,
          h("span", { class: "faint" }, remarks.filter(Boolean).join(", ")),
        ),
      );
    });
  return [
    h("div", { class: "bar" }, h("h2", null, "Steps")),
    h("div", { id: "steps", class: "scroll" }, rows),
  ];
}
