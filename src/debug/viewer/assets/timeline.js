// Scrubbing, stepping and playing, over a chart of how much changed at each tick.

import { go } from "./address.js";
import { COLOURS, Canvas } from "./canvas.js";
import { button, checkbox, counted, valueOf } from "./controls.js";
import { follow, goToPlace, goToStage, step, togglePlaying, wantedPlace } from "./moves.js";
import { show, state } from "./state.js";
import { has, tickAt } from "./ticks.js";
import { h } from "./vendor/preact.js";

const MARGIN = 12;

export function Timeline() {
  const { outline, screen, place, playing } = state;
  const at = wantedPlace();
  const isLacking = outline?.run.count && place.tick && !has(outline.run, place.tick);
  const noun = screen?.question.against ? "difference" : "change";
  return [
    screen && screen.moment.stages.length > 0 && stages(screen),
    h(
      "div",
      { class: "bar" },
      h("button", { id: "back", title: "Previous tick", onClick: () => step(-1) }, "‹"),
      h("button", { id: "play", onClick: togglePlaying }, playing ? "Pause" : "Play"),
      h("button", { id: "forward", title: "Next tick", onClick: () => step(1) }, "›"),
      h("label", null, "tick ", tickField()),
      h(
        "span",
        { class: "bad" },
        isLacking && !state.busy ? `There is no tick ${place.tick}.` : "",
      ),
      h("span", { id: "label" }, screen?.moment.label),
      h("span", { id: "changes", class: "hint" }, screen && counted(screen.moment.changes, noun)),
      checkbox("follow", "Follow", Boolean(place.follow), follow),
    ),
    h(Canvas, {
      id: "timeline",
      label: "Changes at each tick",
      inputs: [outline?.bars, at],
      drags: true,
      paint: (surface) => (outline ? paint(surface, outline, at) : undefined),
    }),
  ];
}

/** It shows the tick of the values in view, and that which is wanted only if there are none. */
function tickField() {
  const { screen, outline, typedTick } = state;
  const wanted = outline?.run.count ? tickAt(outline.run, wantedPlace()) : "";
  const onBlur = () => {
    const typed = state.typedTick?.trim() ?? "";
    show({ typedTick: null });
    if (/^\d+$/.test(typed)) go({ tick: `${BigInt(typed)}`, stage: "", follow: "" });
  };
  return h("input", {
    id: "tick",
    inputmode: "numeric",
    size: 9,
    value: typedTick ?? screen?.question.tick ?? wanted,
    onInput: (/** @type {Event} */ event) => show({ typedTick: valueOf(event) }),
    onKeyDown: (/** @type {KeyboardEvent} */ { key, target }) =>
      key === "Enter" && /** @type {HTMLElement} */ (target).blur(),
    onFocus: () => state.place.follow && follow(false),
    onBlur,
  });
}

/** @param {import("./reading.js").Screen} screen */
function stages({ moment, stage, entity }) {
  /**
   * @param {string} name
   * @param {string} value
   * @param {boolean} hasChanged
   */
  const chip = (name, value, hasChanged) =>
    button(
      `${value === stage ? "selected" : ""} ${hasChanged ? "changed" : ""}`,
      value ? `The world after ${name}` : "The world after all systems",
      () => goToStage(value),
      name,
    );
  return h(
    "div",
    { id: "stages", class: "bar" },
    h("span", { class: "faint" }, "stages"),
    moment.stages.map((name, at) => chip(name, `${at}`, entity.stages.includes(at))),
    chip("whole tick", "", false),
  );
}

/**
 * @param {import("./canvas.js").Surface} surface
 * @param {import("./reading.js").Outline} outline
 * @param {number} at
 * @returns {import("./canvas.js").Pick}
 */
function paint({ pen, width, height }, { bars, run }, at) {
  const span = width - 2 * MARGIN;
  const [each, cursor] = [span / bars.length, MARGIN + ((at + 0.5) / run.count) * span];
  const most = bars.reduce((most, { changes }) => Math.max(most, changes), 1);
  let labelEnd = 0;
  bars.forEach(({ changes, label }, place) => {
    const x = MARGIN + place * each;
    const tall = 4 + Math.ceil((changes / most) * (height - 30));
    pen.fillStyle = x <= cursor ? "#3d6591" : "#39414f";
    pen.fillRect(Math.floor(x), height - 8 - tall, Math.ceil(each > 4 ? each - 1 : each), tall);
    if (!label) return;
    pen.fillStyle = COLOURS.changed;
    pen.fillRect(x, 2, 1, 14);
    if (x < labelEnd) return;
    const text = label.slice(0, 30);
    pen.fillText(text, x + 4, 12);
    labelEnd = x + pen.measureText(text).width + 10;
  });
  pen.fillStyle = COLOURS.accent;
  pen.fillRect(cursor - 1, 0, 2, height - 4);
  return (x) => goToPlace(Math.floor(((x - MARGIN) / span) * run.count));
}
