// One result in full.
/** @import { Child } from "./dom.js" */
/** @import { Result } from "./types.js" */
import { allowancesOf, definitions, resultsOfCase } from "./data.js";
import { commandBox, facts, h } from "./dom.js";
import { counted, duration, percent, threeDigits } from "./format.js";
import { outputSection } from "./mismatches.js";
import { urlWith } from "./state.js";
import { badge, sign, standingInWords, verdictInWords } from "./status.js";
import { alongGraph } from "./steps.js";
import { adapterOf, expectationInWords, explained, opsInWords, reasonLabel } from "./wording.js";

/**
 * @param {string} title
 * @param {Child} content
 */
function detailSection(title, content) {
  return content ? h("section", {}, h("h3", {}, title), content) : null;
}

/** @param {Result} result */
function resultFacts(result) {
  const time = result.time_ns;
  return facts([
    ["Source", result.source],
    ["Ops", opsInWords(result)],
    ["Dtype", result.dtype],
    ["Expected", expectationInWords(result)],
    ["Allowances", allowancesOf(adapterOf(result)).join("; ")],
    [
      "Worst error",
      result.ulp !== undefined && `${threeDigits(result.ulp)} ULP from the true value`,
    ],
    [
      "Bound used",
      result.verdict === "pass" && result.bound_used !== undefined && percent(result.bound_used),
    ],
    [
      "Noise ratio",
      result.noise_ratio !== undefined &&
        `The error is ${threeDigits(result.noise_ratio)} times what honest rounding gives.`,
    ],
    [
      "Resolution",
      result.resolution !== undefined &&
        `A relative error of ${threeDigits(result.resolution)} in the whole output would fail.`,
    ],
    ["Unjudged", result.unjudged && `${counted(result.unjudged, "element")} with no right answer`],
    ["Tried again", explained(result.isolation)],
    [
      "Time",
      time &&
        `${duration(time.median)}, ${time.runs > 1 ? `the median of ${counted(time.runs, "call")}` : "one call"}`,
    ],
  ]);
}

/**
 * @param {string} caseId
 * @param {string} adapter
 */
function otherAdapters(caseId, adapter) {
  const others = (resultsOfCase.get(caseId) ?? []).filter((other) => other.adapter !== adapter);
  const links = others.map((other) =>
    h(
      "a",
      {
        class: "chip",
        href: urlWith({ case: other.case, on: other.adapter }),
        "aria-label": `${other.adapter}: ${verdictInWords(other)}`,
      },
      sign(other.status),
      other.adapter,
    ),
  );
  return links.length > 0 && h("div", { class: "chips" }, links);
}

/** @param {string | undefined} text */
function textBlock(text) {
  return text && h("pre", { tabindex: 0 }, text);
}

/** @param {Child[]} content */
function detailCard(...content) {
  return h(
    "article",
    { class: "card detail", id: "detail", tabindex: -1, "aria-label": "The open result" },
    content,
  );
}

/**
 * In place of a result that a link names and the report lacks.
 * @param {string} caseId
 * @param {string} adapter
 */
export function missingDetail(caseId, adapter) {
  return detailCard(
    h("header", {}, h("h2", {}, caseId)),
    h(
      "p",
      { class: "notice tolerated", role: "alert" },
      resultsOfCase.has(caseId)
        ? ["This case is not in the report for ", h("b", {}, adapter), "."]
        : "This case is not in the report.",
      " The link may be to another run or shard.",
    ),
    detailSection("On other adapters", otherAdapters(caseId, adapter)),
  );
}

/** @param {Result} result */
export function resultDetail(result) {
  const note = (/** @type {string} */ title, /** @type {string | undefined} */ text) =>
    text && h("p", { class: "note" }, h("b", {}, title), " ", text);
  const standing = result.standing !== "now_passes" && standingInWords(result);
  return detailCard(
    h(
      "header",
      {},
      h("h2", {}, result.case),
      h(
        "p",
        {},
        badge(result),
        " on ",
        h("b", {}, result.adapter),
        standing && [" · ", h("span", { class: `standing ${result.status}` }, standing)],
      ),
    ),
    result.message && h("p", { class: `message ${result.status}` }, result.message),
    note("Wrong by itself:", result.culprit?.join(", ")),
    note("Each step is right by itself, and these fail together:", result.failing_run?.join(", ")),
    result.other_failing_runs?.map((run) => note("So do these:", run.join(", "))),
    result.unverified_runs?.map((text) => note("Not verified:", text)),
    note(`Left out of the case (${result.left_out?.length}):`, result.left_out?.join(", ")),
    note("Likely cause:", result.diagnosis),
    result.standing && h("p", { class: "note" }, explained(result.standing)),
    note(reasonLabel(result), result.reason),
    detailSection("Along the graph", alongGraph(result)),
    result.mismatches?.map(outputSection),
    detailSection(
      "A tolerance that would admit it, for a baseline",
      result.tolerance && commandBox(JSON.stringify(result.tolerance)),
    ),
    detailSection("Run it again", result.rerun && commandBox(result.rerun)),
    detailSection("The library's output", textBlock(result.log)),
    detailSection("The case", [
      resultFacts(result),
      textBlock(definitions[result.definition ?? -1]),
    ]),
    detailSection("On other adapters", otherAdapters(result.case, result.adapter)),
  );
}
