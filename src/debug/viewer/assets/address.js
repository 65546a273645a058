// Keeps the place in the address, so that Back, Forward, a reload and a link all lead there.

import { START, state, wish } from "./state.js";

/** Browsers ignore or refuse a page that rewrites its address much more often. */
const PAUSE_MS = 350;

/** @type {number | undefined} */
let pause;

/**
 * Goes to a place that Back returns from.
 * @param {Partial<import("./state.js").Place>} changes
 */
export function visit(changes) {
  const place = { ...state.place, ...changes };
  if (addressOf(place) !== addressOf(state.place)) {
    history.replaceState(null, "", addressOf(state.place));
    history.pushState(null, "", addressOf(place));
  }
  wish({ place, editing: null });
}

/**
 * Goes to a place without a trace, as when stepping.
 * @param {Partial<import("./state.js").Place>} changes
 */
export function go(changes) {
  wish({ place: { ...state.place, ...changes }, editing: null });
  writeAddress();
}

export function writeAddress() {
  if (pause !== undefined || location.hash === addressOf(state.place)) return;
  history.replaceState(null, "", addressOf(state.place));
  pause = setTimeout(() => {
    pause = undefined;
    writeAddress();
  }, PAUSE_MS);
}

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
