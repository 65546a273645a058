// Navigation through ticks, stages and entities, for the panels' controls and for the keyboard.

import { go, visit } from "./address.js";
import { show, state } from "./state.js";
import { indexOfTick, tickAt } from "./ticks.js";

/** The index, among the run's ticks, of the tick that was asked for. It may not be drawn yet. */
export function wantedIndex() {
  const { outline, place } = state;
  if (!outline) return 0;
  return place.follow ? outline.run.count - 1 : indexOfTick(outline.run, place.tick || "0");
}

/** @param {number} index Among the run's ticks. It is clamped to the run. */
export function goToIndex(index) {
  const run = state.outline?.run;
  if (run?.count) go({ tick: tickAt(run, index), stage: "", follow: "" });
}

/** @param {number} ticks How many ticks to move by. A negative number moves back. */
export const step = (ticks) => goToIndex(wantedIndex() + ticks);

/**
 * Moves through the stages of the tick in view, in a cycle: from the last stage to the whole tick,
 * and from there to the first stage.
 * @param {number} stages
 */
export function stepStage(stages) {
  const count = state.screen?.moment.stages.length ?? 0;
  const now = state.place.stage ? Math.min(Number(state.place.stage), count) : count;
  const next = (now + stages + count + 1) % (count + 1);
  goToStage(next < count ? `${next}` : "");
}

/** @param {string} stage The index of a stage, or "" for the whole tick. */
export function goToStage(stage) {
  show({ playing: false });
  if (state.screen) go({ tick: state.screen.question.tick, stage, follow: "" });
}

/** @param {boolean} follows Whether the view is to stay on the latest tick as the run grows. */
export function follow(follows) {
  show({ playing: false });
  if (follows) go({ follow: "1", tick: "", stage: "" });
  else go({ follow: "", tick: state.screen?.question.tick ?? "" });
}

export function togglePlaying() {
  show({ playing: !state.playing });
  if (state.playing) step(1);
}

/** @param {string} entity */
export function select(entity) {
  // Forget which entities were folded, so that the tree can unfold down to the new selection.
  const unfolded = Object.entries(state.unfolded).filter(([, count]) => count > 0);
  show({ unfolded: Object.fromEntries(unfolded) });
  visit({ entity });
}

/**
 * The button that was clicked last. Space toggles playback while that button has the focus, but
 * presses a button that was focused with the keyboard.
 */
let clicked = /** @type {?Element} */ (null);

/** @param {PointerEvent} event */
export function onPointer({ target }) {
  clicked = target instanceof Element ? target.closest("button") : null;
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  // Leave the key to a focused control that has its own use for it.
  const isOwn = event.key === " " ? "input, select, button" : "input:not([type=checkbox]), select";
  if (event.target instanceof Element && event.target.matches(isOwn) && event.target !== clicked)
    return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const stride = event.shiftKey ? 10 : 1;
  /** @type {Record<string, (() => unknown) | undefined>} */
  const actions = {
    ArrowLeft: () => step(-stride),
    ArrowRight: () => step(stride),
    Home: () => goToIndex(0),
    End: () => goToIndex(Infinity),
    ",": () => stepStage(-1),
    ".": () => stepStage(1),
    " ": togglePlaying,
    "/": () => document.getElementById("search")?.focus(),
  };
  if (actions[event.key]) event.preventDefault();
  actions[event.key]?.();
}
