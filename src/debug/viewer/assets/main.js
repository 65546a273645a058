// The loop that keeps the page true: it asks how the runs stand, reads the screen again if anything
// that it depends on has changed, and draws it whole or not at all.

import { go, readAddress, writeAddress } from "./address.js";
import { Unanswered, messageOf } from "./api.js";
import { onKey, onPointer, step, wantedPlace } from "./moves.js";
import { Page } from "./page.js";
import { questionOf, readAhead, readOutline, readScreen } from "./reading.js";
import { findParting } from "./searches.js";
import { keepReadingSeries } from "./series.js";
import { events, show, state, until } from "./state.js";
import { h, render } from "./vendor/preact.js";

const POLL_MS = 250;
const PLAY_MS = 33;

let wishes = 0;
/** The question that the screen answers, or that the server has refused. */
let answered = "";

/** @returns {Promise<Partial<typeof state>>} */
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
    if (!outline || error instanceof Unanswered) [outline, answered] = [null, ""];
    return { outline, screen: null, fault: messageOf(error) };
  }
}

/**
 * Without an address, two files open at their first difference, and a run that is going on at its end.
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

if (!state.place.tick && !state.place.follow) {
  await readOutline().then(arrive, () => {});
  if (state.place.against) {
    show(await read());
    findParting();
  }
}
// One round at a time, so that scrubbing skips the ticks that it passes.
for (;;) {
  const [seen, last] = [wishes, state.screen];
  const changes = await read();
  show({ ...changes, busy: wishes !== seen });
  writeAddress();
  if (state.busy) continue;
  if (state.outline && state.screen && last)
    readAhead(state.outline, last.question, state.screen.question);
  await until("wish", state.playing ? PLAY_MS : POLL_MS);
  if (!state.playing || state.busy) continue;
  if (wantedPlace() + 1 < (state.outline?.run.count ?? 0)) step(1);
  else show({ playing: false });
}
