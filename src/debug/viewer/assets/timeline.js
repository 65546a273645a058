// The timeline panel: controls to step and play, and a bar chart of how much changed at each tick.
// Clicking or dragging on the chart goes to a tick.

import { visit } from "./address.js";
import { COLOURS, Canvas } from "./canvas.js";
import { button, checkbox, counted, valueOf } from "./controls.js";
import { follow, goToIndex, goToStage, step, togglePlaying, wantedIndex } from "./moves.js";
import { show, state } from "./state.js";
import { has, tickAt } from "./ticks.js";
import { h } from "./vendor/preact.js";

/** The pixels left free on each side of the chart. */
const MARGIN = 12;
/** Labels are drawn only if they have this many pixels each on average. */
const ROOM_FOR_LABEL = 24;
/** Matches a whole number, whose thousands may be set apart as in any country. */
const WHOLE_NUMBER = /^(\d+|\d{1,3}([,.'’_\s]\d{3})+)$/;

export function Timeline() {
  const { outline, screen, place, playing } = state;
  const at = wantedIndex();
  const isLacking = outline?.run.count && place.tick && !has(outline.run, place.tick);
  const noun = screen?.question.against ? "difference" : "change";
  return [
    screen && (screen.moment.stages.length > 0 || screen.moment.failure) && stages(screen),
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

/**
 * The input for a tick. It shows the tick that the panels show, so that it never disagrees with
 * them. If they show none, it shows the tick that was asked for.
 */
function tickField() {
  const { screen, outline, typedTick } = state;
  const wanted = outline?.run.count ? tickAt(outline.run, wantedIndex()) : "";
  const onBlur = () => {
    const typed = state.typedTick?.trim() ?? "";
    show({ typedTick: null });
    if (WHOLE_NUMBER.test(typed))
      visit({ tick: `${BigInt(typed.replace(/\D/g, ""))}`, stage: "", follow: "" });
    else if (typed) show({ refusal: `“${typed}” is no tick: type a whole number.` });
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

/**
 * A button for each stage of the tick. Those that changed the selected entity are marked. The
 * systems of a parallel set stand side by side in one frame.
 * @param {import("./reading.js").Screen} screen
 */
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
  /** @type {import("preact").ComponentChild[][]} */
  const sets = [];
  moment.stages.forEach((name, at) => {
    if (!moment.besides[at] || at === 0) sets.push([]);
    sets[sets.length - 1].push(chip(name, `${at}`, entity.stages.includes(at)));
  });
  const together = { class: "set", role: "group", title: "These systems ran at once" };
  const { failure } = moment;
  return h(
    "div",
    { id: "stages", class: "bar" },
    h("span", { class: "faint" }, "stages"),
    sets.map((set) => (set.length > 1 ? h("span", together, "∥", set) : set)),
    failure?.system && h("span", { class: "bad", title: failure.message }, `✕ ${failure.system}`),
    chip("whole tick", "", false),
  );
}

/**
 * @param {import("./canvas.js").Surface} surface
 * @param {import("./reading.js").Outline} outline
 * @param {number} at The index of the tick at which the cursor is drawn.
 * @returns {import("./canvas.js").Pick}
 */
function paint({ pen, width, height }, { bars, run }, at) {
  const span = width - 2 * MARGIN;
  const barWidth = span / bars.length;
  const cursor = MARGIN + ((at + 0.5) / run.count) * span;
  const most = bars.reduce((most, { changes }) => Math.max(most, changes), 1);
  const hasRoom = bars.filter(({ label }) => label).length * ROOM_FOR_LABEL <= span;
  let labelEnd = 0;
  bars.forEach(({ changes, label }, index) => {
    const x = MARGIN + index * barWidth;
    const tall = 4 + Math.ceil((changes / most) * (height - 30));
    pen.fillStyle = x <= cursor ? "#3d6591" : "#39414f";
    pen.fillRect(
      Math.floor(x),
      height - 8 - tall,
      Math.ceil(barWidth > 4 ? barWidth - 1 : barWidth),
      tall,
    );
    if (!label || !hasRoom) return;
    pen.fillStyle = COLOURS.changed;
    pen.fillRect(x, 2, 1, 14);
    // Leave out the text of a label that would overlap the previous one.
    if (x < labelEnd) return;
    const text = label.slice(0, 30);
    pen.fillText(text, x + 4, 12);
    labelEnd = x + pen.measureText(text).width + 10;
  });
  // A tick that has failed is the last.
  pen.fillStyle = COLOURS.bad;
  const failedWidth = run.failedTick === null ? 0 : Math.max(6, span / run.count);
  pen.fillRect(MARGIN + span - failedWidth, 18, failedWidth, height - 26);
  pen.fillStyle = COLOURS.accent;
  pen.fillRect(cursor - 1, 0, 2, height - 4);
  return (x) => goToIndex(Math.floor(((x - MARGIN) / span) * run.count));
}
