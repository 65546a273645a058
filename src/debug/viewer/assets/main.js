// Holds the view, keeps it in the URL, and draws the panels when it changes.

import { ask, placeOf } from "./api.js";
import { byId } from "./dom.js";
import { inspector } from "./inspector.js";
import { map } from "./map.js";
import { plot } from "./plot.js";
import { timeline } from "./timeline.js";
import { tree } from "./tree.js";

const FOLLOW_MS = 500;
const follow = byId("follow", HTMLInputElement);
const error = byId("error", HTMLElement);

let stale = false;
let shown = "";
/** @type {?Promise<void>} */
let drawing = null;

/** @type {import("./api.js").View} */
const view = {
  frames: [],
  at: 0,
  entity: "world",
  plotted: null,
  set(changes) {
    Object.assign(view, changes);
    view.at = Math.max(0, Math.min(view.at, view.frames.length - 1));
    if (view.frames.length === 0) return Promise.resolve();
    drawTimeline();
    stale = true;
    return (drawing ??= draw());
  },
  attempt: (work) => work.catch((cause) => (error.textContent = cause.message)),
};

const drawTimeline = timeline(view);
const drawPlot = plot(view);
const panels = [tree(view), inspector(view), map(view)];

/** One round of requests at a time, so that scrubbing skips the ticks that it passes. */
async function draw() {
  document.body.ariaBusy = "true";
  while (stale) {
    stale = false;
    error.textContent = "";
    const { tick } = view.frames[view.at];
    history.replaceState(null, "", `#${new URLSearchParams({ tick, entity: view.entity })}`);
    view.attempt(drawPlot());
    await Promise.all(panels.map((panel) => view.attempt(panel(tick))));
  }
  document.body.ariaBusy = "false";
  drawing = null;
}

async function loadFrames() {
  const { name, frames, damaged, run } = await ask("ticks");
  document.title = `${name} · Stillframe`;
  const count = frames.length === 1 ? "1 tick" : `${frames.length} ticks`;
  byId("file", HTMLElement).textContent = `${name} · ${count}${damaged ? ", then damage" : ""}`;
  // What the panels keep goes by this list, so another run needs another even if it looks the same.
  const described = JSON.stringify([run, frames]);
  if (described !== shown) view.frames = frames;
  shown = described;
}

function readUrl() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const tick = asked.get("tick") ?? "";
  const at = /^\d+$/.test(tick) ? placeOf(view.frames, tick) : 0;
  return view.set({ at, entity: asked.get("entity") ?? "world" });
}

async function catchUp() {
  await loadFrames();
  await view.set({ at: view.frames.length - 1 });
}

addEventListener("hashchange", readUrl);
addEventListener("resize", () => view.set({}));
await view.attempt(loadFrames());
follow.checked = view.frames.length === 0;
await readUrl();
for (;;) {
  await new Promise((wake) => setTimeout(wake, FOLLOW_MS));
  if (follow.checked) await view.attempt(catchUp());
}
