// Which run is in view and which it is compared with, and the buttons that steer a live program.

import { go, visit } from "./address.js";
import { act, messageOf, request } from "./api.js";
import { button, choice, counted } from "./controls.js";
import { wantedPlace } from "./moves.js";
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

/**
 * Does it after all that was asked for before, which may have led to another run. Shows why it fails.
 * @param {() => Promise<unknown>} work
 */
export function attempt(work) {
  queue = queue.then(work).catch((error) => show({ refusal: messageOf(error) }));
}

/** @param {Outline} outline */
function chooser({ runs, run, against }) {
  const count = `${counted(run.count, "tick")}${run.damaged ? ", then damage" : ""}`;
  if (runs.length === 1) return h("span", { id: "file" }, `${run.name} · ${count}`);
  /** @type {[string, string][]} */
  const all = runs.map(({ id, name }) => [id, name]);
  /** @param {string} id */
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
 * @param {Outline} outline
 * @param {import("./api.js").Program} program
 */
function steering({ run, runs }, program) {
  const isCurrent = program.run === run.id;
  const name = runs.length > 1 ? `: ${runs.find(({ id }) => id === program.run)?.name}` : "";
  const status = program.failed
    ? "The next tick has failed"
    : program.paused
      ? "Paused"
      : "Running";
  const remove = async () => {
    if (!confirm(`Delete “${run.name}”?`)) return;
    await act("delete", { run: run.id });
    go({ run: program.run, against: "" });
  };
  // They are always all there, so that none moves under the pointer.
  /** @type {[string, string, boolean, () => Promise<unknown>][]} */
  const buttons = [
    ["Pause", "Hold the program", !program.paused, () => act("pause").then(() => wish({}))],
    [
      "Step",
      "Make one tick after the one in view",
      true,
      () => resume({ tick: here(), ticks: "1" }),
    ],
    [
      "Resume from here",
      "Go on from the tick in view",
      program.paused || here() !== "",
      () => resume({ tick: here() }),
    ],
    [
      "Resume at end",
      "Go on with this run from its last tick",
      program.paused || !isCurrent,
      () => resume({}),
    ],
    ["Download", "Download the replay as a bug report", true, () => download(run.id)],
    ["Delete", "Forget this run", !isCurrent, remove],
  ];
  return h(
    "div",
    { class: "group" },
    buttons.map(([text, title, isApt, work]) =>
      h("button", { title, disabled: !isApt, onClick: () => attempt(work) }, text),
    ),
    h("span", { id: "status", class: program.failed ? "bad" : "faint" }, status + name),
  );
}

/** The tick in view, unless that is the end of its run. */
function here() {
  const { outline, place } = state;
  const isBehind = outline && !place.follow && wantedPlace() + 1 < outline.run.count;
  return isBehind ? tickAt(outline.run, wantedPlace()) : "";
}

/** @param {import("./api.js").Parameters} parameters */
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
  const href = URL.createObjectURL(await (await request(`report?run=${run}`)).blob());
  Object.assign(document.createElement("a"), { href, download: "report.rec" }).click();
  URL.revokeObjectURL(href);
}
