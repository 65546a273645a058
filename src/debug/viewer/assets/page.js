// The layout of the page, which arranges the panels.

import { Costs } from "./costs.js";
import { Findings } from "./findings.js";
import { Inspector } from "./inspector.js";
import { EntityMap } from "./map.js";
import { Plot } from "./plot.js";
import { Runs } from "./runs.js";
import { state } from "./state.js";
import { Steps } from "./steps.js";
import { Timeline } from "./timeline.js";
import { Tree } from "./tree.js";
import { h } from "./vendor/preact.js";

export const Page = () => [
  h(
    "header",
    null,
    h(Runs, {}),
    h("div", { id: "error", role: "alert" }, state.fault || state.refusal || lacking()),
  ),
  h("nav", { "aria-label": "Entities" }, h(Steps, {}), h(Tree, {})),
  h("main", null, h(Findings, {}), h(EntityMap, {}), h(Plot, {}), h(Costs, {})),
  h(
    "aside",
    { id: "inspector", class: "scroll values", "aria-label": "Inspector" },
    h(Inspector, {}),
  ),
  h("footer", null, h(Timeline, {})),
];

/** A warning if the URL names a run that does not exist, so that another run is shown. */
function lacking() {
  const { outline, place, busy } = state;
  const isGone = outline && place.run && !busy && outline.run.id !== place.run;
  return isGone ? "The run of this address is not there. This is another." : "";
}
