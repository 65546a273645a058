// Searches through many ticks. The server searches for a short while and says where to continue, so
// a search is a series of requests. Starting a new search ends the previous one.

import { visit } from "./address.js";
import { ask, messageOf } from "./api.js";
import { show, state } from "./state.js";
import { staleFrom, tickAt } from "./ticks.js";

/** @typedef {import("./api.js").Finding} Finding */
/** @typedef {{entity: string, component: string, field: string}} FieldName */

/**
 * The results of the latest search.
 * @typedef {object} Findings
 * @property {string} title
 * @property {{id: string, revision: number}[]} runs The searched runs, as of the search's start.
 * @property {?string} asOf For a "why" search, the tick whose value it explains.
 * @property {Finding[]} found
 * @property {string} remark The search's progress, or why it has found nothing more.
 */

/** A search for a condition stops after this many matches, to keep the list readable. */
const MAX_FOUND = 100;

/** The findings, without those that depend on ticks which have been rewritten since the search. */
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
    stale.every((from) => from === null || BigInt(findings.asOf ?? tick) < from);
  const found = findings.found.filter(holds);
  return found.length > 0 ? { ...findings, found, remark: "" } : null;
}

/** @param {Finding} finding */
export function goToFinding({ tick, stage, entity }) {
  show({ playing: false });
  visit({ tick, stage: `${stage ?? ""}`, follow: "", entity: entity ?? state.place.entity });
}

/**
 * Searches for the moments at which a field begins to meet a condition.
 * @param {string} where The condition, such as `health.hp <= 0`.
 */
export function find(where) {
  return search("find", { where }, { title: where, none: `No match ${soFar()}.`, most: MAX_FOUND });
}

/**
 * Searches for the next or the previous change of a field, or for the last change that led to the
 * value in view.
 * @param {FieldName} field
 * @param {string} title
 * @param {"next" | "previous" | "last"} which
 */
export function findChange(field, title, which) {
  if (!state.screen) return;
  const { tick } = state.screen.question;
  const { stage } = state.screen;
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

/** Searches for the first difference between the two runs in view. */
export function findParting() {
  const against = state.outline?.against?.id ?? "";
  const wording = {
    title: "First difference",
    none: `None in the ticks that both have, ${soFar()}.`,
  };
  return search("parting", { against }, wording);
}

/** Words that say how far a fruitless search has looked, since the run may grow afterwards. */
function soFar() {
  const run = state.outline?.run;
  const damage = run?.damaged ? ", after which the file is damaged" : "";
  return run?.count ? `up to tick ${tickAt(run, Infinity)}${damage}` : "yet";
}

/**
 * Runs a search and shows its results as they come. It also goes to the first result, unless `asOf`
 * is set. `none` is the remark if nothing is found, and `most` limits the number of results.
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
  let from = "";
  // Whether any answer has come without a doubt about the condition.
  let isSensible = false;
  do {
    const asked = ask(question, { ...parameters, run: run.id, from });
    const answer = await asked.catch(messageOf);
    // The person has closed this search, or started another.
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
