// Questions that go through many ticks: one at a time, and each a stretch at a time.

import { visit } from "./address.js";
import { ask, messageOf } from "./api.js";
import { show, state } from "./state.js";
import { staleFrom, tickAt } from "./ticks.js";

/** @typedef {import("./api.js").Finding} Finding */
/** @typedef {{entity: string, component: string, field: string}} FieldName */

/**
 * @typedef {object} Findings
 * @property {string} title
 * @property {{id: string, revision: number}[]} runs Those that were searched, as they were then.
 * @property {?string} asOf The tick whose value they explain, if they do.
 * @property {Finding[]} found
 * @property {string} remark How far it has got, or why there is no more.
 */

const MAX_FOUND = 100;

/** The findings, less those that a rewrite has outdated. */
export function currentFindings() {
  const { findings, outline } = state;
  if (!findings || !outline) return null;
  const stale = findings.runs.map(({ id, revision }) => {
    const run = [outline.run, outline.against].find((run) => run?.id === id);
    return run ? staleFrom(run, revision) : 0n;
  });
  if (stale.every((tick) => tick === null)) return findings;
  /** @param {Finding} finding */
  const holds = ({ tick }) =>
    stale.every((it) => it === null || BigInt(findings.asOf ?? tick) < it);
  const found = findings.found.filter(holds);
  return found.length > 0 ? { ...findings, found, remark: "" } : null;
}

/** @param {Finding} finding */
export function goToFinding({ tick, stage, entity }) {
  show({ playing: false });
  visit({ tick, stage: `${stage ?? ""}`, follow: "", entity: entity ?? state.place.entity });
}

/** @param {string} where */
export function find(where) {
  return search(
    "find",
    { where },
    { title: where, none: `No match ${soFar()}.`, most: MAX_FOUND },
  );
}

/**
 * @param {FieldName} field
 * @param {string} title
 * @param {"next" | "previous" | "last"} which
 */
export function findChange(field, title, which) {
  if (!state.screen) return;
  const [{ tick }, { stage }] = [state.screen.question, state.screen];
  const system = stage ? `, after ${state.screen.moment.stages[Number(stage)]}` : "";
  const wording = {
    next: { title: `Next change of ${title}`, none: `${title} has no later change ${soFar()}.` },
    previous: { title: `Previous change of ${title}`, none: `${title} has no earlier change.` },
    last: {
      title: `Why ${title} is so at tick ${tick}${system}`,
      none: "It has always been so.",
      asOf: tick,
    },
  };
  return search("change", { ...field, tick, stage, which }, wording[which]);
}

export function findParting() {
  const against = state.outline?.against?.id ?? "";
  const wording = {
    title: "First difference",
    none: `None in the ticks that both have, ${soFar()}.`,
  };
  return search("parting", { against }, wording);
}

/** A run may grow after a search, so to have found nothing holds only so far. */
function soFar() {
  const run = state.outline?.run;
  const damage = run?.damaged ? ", after which the file is damaged" : "";
  return run?.count ? `up to tick ${tickAt(run, Infinity)}${damage}` : "yet";
}

/**
 * Goes to the first finding, unless that explains the tick in view.
 * @param {"find" | "change" | "parting"} question
 * @param {import("./api.js").Parameters} parameters
 * @param {{title: string, none: string, most?: number, asOf?: string}} options
 */
async function search(question, parameters, { title, none, most = 1, asOf }) {
  if (!state.outline) return;
  const { run, against } = state.outline;
  const runs = question === "parting" && against ? [run, against] : [run];
  /** @type {Findings} */
  let findings = { title, runs, asOf: asOf ?? null, found: [], remark: "Searching…" };
  show({ findings });
  let [from, isSensible] = ["", false];
  do {
    const asked = ask(question, { ...parameters, run: run.id, from });
    const answer = await asked.catch(messageOf);
    if (state.findings !== findings) return;
    if (typeof answer === "string") return show({ findings: { ...findings, remark: answer } });

    const found = findings.found.concat(answer.found).slice(0, most);
    if (!asOf && findings.found.length === 0 && found.length > 0) goToFinding(found[0]);
    isSensible ||= !answer.doubt;
    from = found.length < most ? (answer.next ?? "") : "";
    let remark = found.length === MAX_FOUND ? `These are the first ${MAX_FOUND}.` : "";
    if (from) remark = `Searching at tick ${from}…`;
    else if (found.length === 0) remark = isSensible ? none : (answer.doubt ?? none);
    findings = { ...findings, found, remark };
    show({ findings });
  } while (from);
}
