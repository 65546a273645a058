// The page's entry point and main loop. The loop polls the state of the runs, and fetches the
// panels' data (the screen) again if anything that it depends on has changed. A screen is replaced
// as a whole, so the panels never show different ticks.

import { go, readAddress, writeAddress } from "./address.js";
import { Unanswered, messageOf } from "./api.js";
import { keepReadingCosts } from "./costs.js";
import { onKey, onPointer, step, wantedIndex } from "./moves.js";
import { Page } from "./page.js";
import { keepShowingProgress } from "./progress.js";
import { questionOf, readAhead, readOutline, readScreen } from "./reading.js";
import { findParting } from "./searches.js";
import { keepReadingSeries } from "./series.js";
import { events, show, state, until } from "./state.js";
import { h, render } from "./vendor/preact.js";

/** The pause between two polls while nothing happens: short enough to follow a live run. */
const POLL_MS = 250;
/** The pause between two ticks during playback, for at most 30 ticks a second. */
const PLAY_MS = 33;

/** Counts the `wish` events, to detect one that arrives during a fetch. */
let wishes = 0;
/** The last question, as JSON, that the server has answered or refused. It is not asked again. */
let answered = "";

/**
 * Fetches the outline, and the screen if its question has changed.
 * @returns {Promise<Partial<typeof state>>} The changes to make to the state.
 */
async function read() {
  /** @type {typeof state.outline} */
  let outline = null;
  try {
    outline = await readOutline();
    const question = outline.run.count > 0 ? questionOf(outline) : null;
    if (JSON.stringify(question) === answered) return { outline };
    answered = JSON.stringify(question);
    if (!question) return { outline, screen: null, fault: "There is no tick yet." };
    return { outline, screen: await readScreen(question), fault: "" };
  } catch (error) {
    // Unless the server has refused the question itself, ask it again in the next round.
    if (!outline || error instanceof Unanswered) {
      outline = null;
      answered = "";
    }
    return { outline, screen: null, fault: messageOf(error) };
  }
}

/**
 * Chooses where to start if the URL names no tick. A live or empty run is followed, two files are
 * compared, and a saved history opens at its current step.
 * @param {import("./reading.js").Outline} outline
 */
function arrive({ runs, run, program, steps }) {
  if (program || run.count === 0) go({ run: program?.run ?? "", follow: "1" });
  else if (runs.length > 1) go({ against: runs[1].id });
  else if (steps) go({ tick: steps.find(({ current }) => current)?.tick ?? "" });
}

events.addEventListener("wish", () => wishes++);
events.addEventListener("draw", () => {
  render(h(Page, {}), document.body);
  document.body.ariaBusy = `${state.busy}`;
  document.title = state.outline ? `${state.outline.run.name} · Stillframe` : "Stillframe";
});
addEventListener("popstate", readAddress);
addEventListener("keydown", onKey);
addEventListener("pointerdown", onPointer);
readAddress();
keepReadingSeries();
keepReadingCosts();
keepShowingProgress();

if (!state.place.tick && !state.place.follow) {
  await readOutline().then(arrive, () => {});
  if (state.place.against) {
    show(await read());
    findParting();
  }
}
// Only one round of requests is in flight at a time. So dragging along the timeline skips the ticks
// that it passes meanwhile, and does not queue requests for them.
for (;;) {
  const seen = wishes;
  const last = state.screen;
  const programBefore = state.outline?.program;
  const changes = await read();
  // During a long read, the state of the program may have been refreshed by itself.
  const program = state.outline?.program;
  if (changes.outline && program && program !== programBefore) changes.outline.program = program;
  show({ ...changes, busy: wishes !== seen });
  writeAddress();
  if (state.busy) continue;
  events.dispatchEvent(new Event("polled"));
  if (state.outline && state.screen && last)
    readAhead(state.outline, last.question, state.screen.question);
  await until("wish", state.playing ? PLAY_MS : POLL_MS);
  if (!state.playing || state.busy) continue;
  if (wantedIndex() + 1 < (state.outline?.run.count ?? 0)) step(1);
  else show({ playing: false });
}
