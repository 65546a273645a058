// The top bar. It chooses the run in view and the run to compare it with, and has the buttons that
// steer a live program.

import { go, visit } from "./address.js";
import { act, messageOf, request } from "./api.js";
import { button, choice, counted } from "./controls.js";
import { wantedIndex } from "./moves.js";
import { Progress, refreshProgram } from "./progress.js";
import { findParting } from "./searches.js";
import { show, state, wish } from "./state.js";
import { tickAt } from "./ticks.js";
import { h } from "./vendor/preact.js";

/** @typedef {import("./reading.js").Outline} Outline */

export function Runs() {
  const { outline } = state;
  return h(
    "div",
    { class: "bar" },
    h("h1", null, "Stillframe"),
    outline && chooser(outline),
    h(Progress, {}),
    outline?.program?.steerable
      ? steering(outline, outline.program)
      : h(
          "span",
          { class: "hint keys" },
          "← → tick · Shift ten · , . stage · Space play · / search",
        ),
  );
}

/** @type {Promise<unknown>} */
let queue = Promise.resolve();
/** How many actions are queued or under way. */
let queued = 0;
/** How often Pause has been pressed. */
let pauses = 0;

/** @param {unknown} error */
const showRefusal = (error) => show({ refusal: messageOf(error) });

/**
 * Queues an action, and shows its error if it fails. Actions run one after another, since an
 * earlier one may switch to a new branch, which the next must then apply to.
 * @param {() => Promise<unknown>} work
 */
export function attempt(work) {
  queued++;
  queue = queue
    .then(work)
    .catch(showRefusal)
    .finally(() => queued--);
}

/** Pauses the program at once, without waiting in the queue. */
function pause() {
  pauses++;
  act("pause")
    .then(refreshProgram)
    .then(() => wish({}), showRefusal);
}

/**
 * Queues a resumption, which is dropped if Pause is pressed before its turn.
 * @param {() => import("./api.js").Parameters} parameters
 */
function queueResume(parameters) {
  const seen = pauses;
  attempt(async () => pauses === seen && resume(parameters()));
}

/**
 * The lists from which the two runs are chosen, or just the name if there is only one run.
 * @param {Outline} outline
 */
function chooser({ runs, run, against }) {
  const count = `${counted(run.count, "tick")}${run.problem ? `, and then it ${run.problem}` : ""}`;
  if (runs.length === 1) return h("span", { id: "file" }, `${run.name} · ${count}`);
  /** @type {[string, string][]} */
  const all = runs.map(({ id, name }) => [id, name]);
  /** @param {string} id Choosing the run that is compared with swaps the two. */
  const view = (id) =>
    visit({ run: id, against: id === against?.id ? run.id : (against?.id ?? "") });
  return [
    choice("run", "run", all, run.id, view),
    h("span", { id: "file", class: "faint" }, count),
    choice(
      "against",
      "beside",
      [["", "no other"], ...all.filter(([id]) => id !== run.id)],
      against?.id ?? "",
      (id) => visit({ run: run.id, against: id }),
    ),
    against && button("", "Go to where the two runs part", findParting, "First difference"),
  ];
}

/**
 * The buttons that steer a live program, and its status.
 * @param {Outline} outline
 * @param {import("./api.js").Program} program
 */
function steering({ run, runs }, program) {
  const isCurrent = program.run === run.id;
  const name = runs.length > 1 ? `: ${runs.find(({ id }) => id === program.run)?.name}` : "";
  const steps = program.stepsLeft ? `, with ${counted(program.stepsLeft, "step")} to go` : "";
  const motion = program.paused ? `Paused${steps}` : "Running";
  const status = program.failed ? `Tick ${program.nextTick} has failed` : motion;
  const remove = async () => {
    if (!confirm(`Delete “${run.name}”?`)) return;
    await act("delete", { run: run.id });
    go({ run: program.run, against: "" });
  };
  // A button that does not apply is disabled and not hidden, so that the others stay in place.
  /** @type {[text: string, title: string, isEnabled: boolean, onClick: () => unknown][]} */
  const buttons = [
    ["Pause", "Hold the program", !program.paused || steps !== "" || queued > 0, pause],
    [
      "Step",
      "Make one tick after the one in view",
      true,
      () => queueResume(() => ({ tick: here(), ticks: "1" })),
    ],
    [
      "Resume from here",
      "Go on from the tick in view",
      program.paused || here() !== "",
      () => queueResume(() => ({ tick: here() })),
    ],
    [
      "Resume at end",
      "Go on with this run from its last tick",
      program.paused || !isCurrent,
      () => queueResume(() => ({})),
    ],
    [
      "Download",
      "Download the replay as a bug report",
      true,
      () => download(run.id).catch(showRefusal),
    ],
    ["Delete", "Forget this run", !isCurrent, () => attempt(remove)],
  ];
  return h(
    "div",
    { class: "group" },
    buttons.map(([text, title, isEnabled, onClick]) =>
      h("button", { title, disabled: !isEnabled, onClick }, text),
    ),
    h("span", { id: "status", class: program.failed ? "bad" : "faint" }, status + name),
  );
}

/** The tick in view, or "" if that is the last tick of its run. */
function here() {
  const { outline, place } = state;
  const isBehind = outline && !place.follow && wantedIndex() + 1 < outline.run.count;
  return isBehind ? tickAt(outline.run, wantedIndex()) : "";
}

/**
 * Resumes the run in view, and follows it or the branch that this makes.
 * @param {import("./api.js").Parameters} parameters
 */
async function resume(parameters) {
  const { run } = await act("resume", {
    run: state.place.run || (state.outline?.run.id ?? ""),
    ...parameters,
  });
  show({ playing: false });
  go({ run, follow: "1", tick: "", stage: "" });
}

/** @param {string} run */
async function download(run) {
  const query = new URLSearchParams({ run, tick: state.screen?.question.tick ?? "" });
  const href = URL.createObjectURL(await (await request(`report?${query}`)).blob());
  Object.assign(document.createElement("a"), { href, download: "report.rec" }).click();
  URL.revokeObjectURL(href);
}
