// Tells the person what the page is waiting for, once that has taken most of a second.

import { ask, pending } from "./api.js";
import { show, state } from "./state.js";
import { h } from "./vendor/preact.js";

/** A shorter wait is not shown, since that would only flicker. */
const PATIENCE_MS = 700;
const CHECK_MS = 200;

/** @type {Record<string, string | undefined>} */
const ACTIVITIES = {
  report: "Preparing the download",
  resume: "Resuming",
  edit: "Editing",
  series: "Reading the plot",
  costs: "Measuring",
  find: "Searching",
  change: "Searching",
  parting: "Comparing",
};

export function Progress() {
  const { waiting } = state;
  return waiting && h("span", { id: "progress", role: "status" }, h("progress", null), waiting);
}

/** Runs for ever. During a long wait it also polls the program, since the main loop cannot. */
export async function keepShowingProgress() {
  /** How far the server had simulated at the last check. It moves only during a seek. */
  let reached = "";
  for (;;) {
    await new Promise((wake) => setTimeout(wake, CHECK_MS));
    const [oldest] = pending;
    const waited = oldest ? performance.now() - oldest.start : 0;
    if (waited < PATIENCE_MS) {
      reached = "";
      if (state.waiting) show({ waiting: "" });
      continue;
    }
    const program = await refreshProgram();
    const progress = program?.progress ?? "";
    const place = reached && progress !== reached ? `, at tick ${progress}` : "";
    reached ||= progress;
    const activity = ACTIVITIES[oldest.name] ?? "Seeking";
    show({ waiting: `${activity}… ${Math.round(waited / 1000)} s${place}` });
  }
}

/** Shows the state of the program as it now is, and returns it. No seek delays this question. */
export async function refreshProgram() {
  const program = (await ask("runs").catch(() => null))?.program;
  if (program && state.outline) show({ outline: { ...state.outline, program } });
  return program;
}
