// The panel with the input for a search condition, and the results of the latest search.

import { button, form } from "./controls.js";
import { currentFindings, find, goToFinding } from "./searches.js";
import { show } from "./state.js";
import { readable } from "./values.js";
import { h } from "./vendor/preact.js";

const EXAMPLES = "health.hp <= 0 · anything is not finite · burning appears · shield goes";

export function Findings() {
  const findings = currentFindings();
  const field = h("input", { id: "where", placeholder: EXAMPLES, title: EXAMPLES });
  return [
    h(
      "div",
      { class: "bar" },
      form(find, h("label", { for: "where" }, h("h2", null, "Find")), field),
    ),
    findings &&
      h(
        "section",
        { id: "findings", "aria-live": "polite" },
        h(
          "div",
          { class: "bar" },
          h("h2", null, findings.title),
          h("span", { class: "faint remark" }, findings.remark),
          button("plain hint", "Stop and close", () => show({ findings: null }), "✕"),
        ),
        h("div", { class: "scroll" }, findings.found.map(row)),
      ),
  ];
}

/** @param {import("./api.js").Finding} finding */
function row(finding) {
  const { when, entity, text } = finding;
  return button(
    "plain finding",
    "Go there",
    () => goToFinding(finding),
    h("span", { class: "when" }, when),
    ` ${entity ?? ""} ${readable(text)}`,
  );
}
