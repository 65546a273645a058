// The sections of the inspector that lead elsewhere: who refers to the selected entity, and the
// events of the tick.

import { button, counted, link, linked } from "./controls.js";
import { goToStage } from "./moves.js";
import { wish } from "./state.js";
import { h } from "./vendor/preact.js";

/** @typedef {import("./reading.js").Screen} Screen */

/**
 * A link to the stage after a system.
 * @param {import("./api.js").System} system
 */
export const systemLink = ({ stage, name }) =>
  button("plain system", `Go to the stage ${name}`, () => goToStage(`${stage}`), name);

/** @param {Screen} screen */
export function referrerList({ question, referrers }) {
  if (question.entity === "world" || referrers?.count === 0) return null;
  const insist = () => wish({ insistsOn: question.entity });
  const lines = referrers?.fields.map(({ entity, title }) =>
    h("p", null, link(entity), h("span", { class: "faint" }, linked(title))),
  );
  return h(
    "section",
    { id: "referrers" },
    h("h3", null, "Referred to by"),
    lines ?? button("plain link", "This reads the whole world", insist, "Find out"),
    referrers && rest(referrers.count - referrers.fields.length),
  );
}

/** @param {Screen} screen */
export function eventList({ events, moment }) {
  if (events.length === 0) return null;
  /** @param {import("./api.js").SentEvent} event */
  const line = ({ text, stage, early }) => {
    const sender = stage !== null && ["from ", systemLink({ stage, name: moment.stages[stage] })];
    const origin = early ? "from before the tick" : sender;
    return h("p", { class: "event" }, linked(text), " ", h("span", { class: "faint" }, origin));
  };
  const types = events.map(({ name, count, events }) => [
    h("h3", null, name, h("span", { class: "faint" }, ` · ${counted(count, "event")}`)),
    events.map(line),
    rest(count - events.length),
  ]);
  return h("section", { id: "events" }, types);
}

/** @param {number} count How many items are not listed. */
const rest = (count) =>
  count > 0 && h("p", { class: "faint" }, `and ${count.toLocaleString("en")} more`);
