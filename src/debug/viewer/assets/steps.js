// The steps of a saved history. Each is a tick, and is shown against its parent.

import { button, reveal } from "./controls.js";
import { goToPlace, wantedPlace } from "./moves.js";
import { state } from "./state.js";
import { h } from "./vendor/preact.js";

/** So many are listed on each side of the one in view. */
const REACH = 200;

export function Steps() {
  const [steps, wanted] = [state.outline?.steps, wantedPlace()];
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
          () => goToPlace(first + at),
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
