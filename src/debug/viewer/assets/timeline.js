// Scrubbing, stepping and playing, over a chart of how much changed at each tick.

import { placeOf } from "./api.js";
import { COLOURS, byId, surface } from "./dom.js";

const MARGIN = 12;
const PLAY_MS = 33;

/** @param {import("./api.js").View} view */
export function timeline(view) {
  const canvas = byId("timeline", HTMLCanvasElement);
  const input = byId("tick", HTMLInputElement);
  const play = byId("play", HTMLButtonElement);
  /** Names the run that is playing, so that one which was paused does not go on. @type {?symbol} */
  let playing = null;

  /** @param {number} at */
  function go(at) {
    byId("follow", HTMLInputElement).checked = false;
    return view.set({ at });
  }

  async function toggle() {
    const run = (playing = playing ? null : Symbol());
    play.textContent = run ? "Pause" : "Play";
    while (run && playing === run) {
      if (view.at >= view.frames.length - 1) return toggle();
      await Promise.all([go(view.at + 1), new Promise((wake) => setTimeout(wake, PLAY_MS))]);
    }
  }

  /** @param {PointerEvent} event */
  function scrub(event) {
    if (event.buttons !== 1) return;
    canvas.setPointerCapture(event.pointerId);
    go(
      Math.floor(
        ((event.offsetX - MARGIN) / (canvas.clientWidth - 2 * MARGIN)) * view.frames.length,
      ),
    );
  }

  canvas.addEventListener("pointerdown", scrub);
  canvas.addEventListener("pointermove", scrub);
  play.addEventListener("click", toggle);
  byId("back", HTMLElement).addEventListener("click", () => go(view.at - 1));
  byId("forward", HTMLElement).addEventListener("click", () => go(view.at + 1));
  input.addEventListener("change", () => {
    input.blur();
    go(/^\d+$/.test(input.value.trim()) ? placeOf(view.frames, input.value.trim()) : view.at);
  });
  addEventListener("keydown", (event) => {
    const typing =
      event.target instanceof Element && event.target.matches("input:not([type=checkbox]), select");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const stride = event.shiftKey ? 10 : 1;
    /** @type {Record<string, (() => unknown) | undefined>} */
    const actions = {
      ArrowLeft: () => go(view.at - stride),
      ArrowRight: () => go(view.at + stride),
      Home: () => go(0),
      End: () => go(view.frames.length - 1),
      " ": toggle,
      "/": () => byId("search", HTMLElement).focus(),
    };
    if (actions[event.key]) event.preventDefault();
    actions[event.key]?.();
  });

  return () => {
    const { frames, at } = view;
    if (document.activeElement !== input) input.value = frames[at].tick;
    byId("label", HTMLElement).textContent = frames[at].label;
    byId("changes", HTMLElement).textContent = `${frames[at].changes.toLocaleString("en")} changes`;

    const { pen, width, height } = surface(canvas);
    const each = (width - 2 * MARGIN) / frames.length;
    // The first tick brings the whole world, which would dwarf the others.
    const most = frames.slice(1).reduce((most, frame) => Math.max(most, frame.changes), 1);
    let labelEnd = 0;
    frames.forEach(({ changes, label }, place) => {
      const x = MARGIN + place * each;
      const tall = Math.ceil(Math.min(changes / most, 1) * (height - 26));
      pen.fillStyle = place <= at ? "#3d6591" : "#39414f";
      pen.fillRect(Math.floor(x), height - 8 - tall, Math.ceil(each > 4 ? each - 1 : each), tall);
      if (!label) return;
      pen.fillStyle = COLOURS.changed;
      pen.fillRect(x, 2, 1, 14);
      if (x < labelEnd) return;
      const text = label.slice(0, 30);
      pen.fillText(text, x + 4, 12);
      labelEnd = x + pen.measureText(text).width + 10;
    });
    pen.fillStyle = COLOURS.accent;
    pen.fillRect(MARGIN + (at + 0.5) * each - 1, 0, 2, height - 4);
  };
}
