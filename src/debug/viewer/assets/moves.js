// Moving through ticks and stages, by the keys and for the panels.

import { go, visit } from "./address.js";
import { show, state } from "./state.js";
import { placeOf, tickAt } from "./ticks.js";

/** The place of the tick that is wanted, which may not be drawn yet. */
export function wantedPlace() {
  const { outline, place } = state;
  if (!outline) return 0;
  return place.follow ? outline.run.count - 1 : placeOf(outline.run, place.tick || "0");
}

/** @param {number} place */
export function goToPlace(place) {
  const run = state.outline?.run;
  if (run?.count) go({ tick: tickAt(run, place), stage: "", follow: "" });
}

/** @param {number} ticks */
export const step = (ticks) => goToPlace(wantedPlace() + ticks);

/**
 * The whole tick comes after its last stage, and before its first.
 * @param {number} stages
 */
export function stepStage(stages) {
  const count = state.screen?.moment.stages.length ?? 0;
  const now = state.place.stage ? Math.min(Number(state.place.stage), count) : count;
  const next = (now + stages + count + 1) % (count + 1);
  goToStage(next < count ? `${next}` : "");
}

/** @param {string} stage */
export function goToStage(stage) {
  show({ playing: false });
  if (state.screen) go({ tick: state.screen.question.tick, stage, follow: "" });
}

/** @param {boolean} follows */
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
  // A fold no longer hides the way to the selection.
  const unfolded = Object.entries(state.unfolded).filter(([, count]) => count > 0);
  show({ unfolded: Object.fromEntries(unfolded) });
  visit({ entity });
}

/** Space presses a button that was reached by the keyboard. After a click it plays. */
let clicked = /** @type {?Element} */ (null);

/** @param {PointerEvent} event */
export function onPointer({ target }) {
  clicked = target instanceof Element ? target.closest("button") : null;
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const isOwn = event.key === " " ? "input, select, button" : "input:not([type=checkbox]), select";
  if (event.target instanceof Element && event.target.matches(isOwn) && event.target !== clicked)
    return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const stride = event.shiftKey ? 10 : 1;
  /** @type {Record<string, (() => unknown) | undefined>} */
  const actions = {
    ArrowLeft: () => step(-stride),
    ArrowRight: () => step(stride),
    Home: () => goToPlace(0),
    End: () => goToPlace(Infinity),
    ",": () => stepStage(-1),
    ".": () => stepStage(1),
    " ": togglePlaying,
    "/": () => document.getElementById("search")?.focus(),
  };
  if (actions[event.key]) event.preventDefault();
  actions[event.key]?.();
}
