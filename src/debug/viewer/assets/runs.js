// Which run is in view and which it is compared with, and the buttons that steer a live program.

import { go, visit } from "./address.js";
import { act, messageOf, request } from "./api.js";
import { button, choice, counted } from "./controls.js";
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

/**
 * Shows why it fails, if it does.
 * @param {() => Promise<unknown>} work
 */
export const attempt = (work) => work().catch((error) => show({ refusal: messageOf(error) }));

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
  const last = tickAt(run, Infinity);
  const tick = state.screen?.question.run === run.id ? state.screen.question.tick : last;
  const here = state.place.follow || tick === last ? "" : tick;
  const isCurrent = program.run === run.id;
  const isRunning = isCurrent && !program.paused;
  const name = runs.length > 1 ? `: ${runs.find(({ id }) => id === program.run)?.name}` : "";
  const status = program.failed
    ? "The next tick has failed"
    : program.paused
      ? "Paused"
      : "Running";

  /** @param {import("./api.js").Parameters} parameters */
  const resume = (parameters) => () =>
    attempt(async () => {
      const resumed = await act("resume", { run: run.id, ...parameters });
      show({ playing: false });
      go({ run: resumed.run, follow: "1", tick: "", stage: "" });
    });
  const pause = () => attempt(() => act("pause").then(() => wish({})));
  const remove = () => attempt(() => act("delete", { run: run.id }).then(() => go({ run: "" })));
  const from = here ? `from tick ${here}, as a branch` : "from the end of this run";
  return h(
    "span",
    { class: "hint group" },
    h("span", { id: "status", class: program.failed ? "bad" : "" }, status + name),
    program.paused
      ? button(
          "",
          `Let the program run ${from}`,
          resume({ tick: here }),
          "Resume",
          here && " from here",
        )
      : button("", "Hold the program", pause, "Pause"),
    !program.paused &&
      here &&
      button("", `Run ${from}`, resume({ tick: here }), "Resume from here"),
    !isRunning &&
      (here || !program.paused) &&
      button("", "Let the program go on with this run", resume({}), "Resume at end"),
    button("", `Make one tick ${from}`, resume({ tick: here, ticks: "1" }), "Step"),
    button(
      "",
      "Download the replay as a bug report",
      () => attempt(() => download(run.id)),
      "Download",
    ),
    !isCurrent && button("", "Forget this run", remove, "Delete"),
  );
}

/** @param {string} run */
async function download(run) {
  const href = URL.createObjectURL(await (await request(`report?run=${run}`)).blob());
  Object.assign(document.createElement("a"), { href, download: "report.rec" }).click();
  URL.revokeObjectURL(href);
}
