// Keeps `state.place` in the fragment of the URL, so that Back, Forward, reloading and links work.

import { START, state, wish } from "./state.js";

/** The least time between two rewrites of the URL. Browsers ignore or refuse much faster ones. */
const PAUSE_MS = 350;

/**
 * The timer that runs for `PAUSE_MS` after a rewrite.
 * @type {number | undefined}
 */
let pause;

/**
 * Goes to a place and adds an entry to the browser's history, so that Back undoes the move.
 * @param {Partial<import("./state.js").Place>} changes
 */
export function visit(changes) {
  const place = { ...state.place, ...changes };
  if (addressOf(place) !== addressOf(state.place)) {
    // The URL may lag behind, so bring the current entry up to date before leaving it.
    history.replaceState(null, "", addressOf(state.place));
    history.pushState(null, "", addressOf(place));
  }
  wish({ place, editing: null });
}

/**
 * Goes to a place without adding to the browser's history, as when stepping through ticks.
 * @param {Partial<import("./state.js").Place>} changes
 */
export function go(changes) {
  wish({ place: { ...state.place, ...changes }, editing: null });
  writeAddress();
}

/** Writes `state.place` to the URL: at once, or else when the current pause ends. */
export function writeAddress() {
  if (pause !== undefined || location.hash === addressOf(state.place)) return;
  history.replaceState(null, "", addressOf(state.place));
  pause = setTimeout(() => {
    pause = undefined;
    writeAddress();
  }, PAUSE_MS);
}

/** Goes to the place in the URL. A tick or a stage that is not a number is ignored. */
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(START).map(([key, value]) => [key, given.get(key) || value]);
  const place = Object.fromEntries(entries);
  for (const key of ["tick", "stage"]) if (!/^\d+$/.test(place[key])) place[key] = "";
  wish({ place, playing: false, editing: null });
}

/** @param {import("./state.js").Place} place */
function addressOf(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
}
