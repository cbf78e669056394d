// A comparison's conclusion. A mean hides one query among many, so the headline names what changed.
/* global html, groupBy, format, store, warnings, verdicts */
/* exported headline */
"use strict";

const MOST_IN_HEADLINE = 3;

/** @param {Row} row */
const sizeOfChange = ({ ratio }) => Math.abs(Math.log(ratio ?? 1));

/**
 * @param {Row[]} rows
 * @returns {string} The largest changes first.
 */
function namesOf(rows) {
  const named = rows.toSorted((a, b) => sizeOfChange(b) - sizeOfChange(a)).slice(0, MOST_IN_HEADLINE);
  const names = named.map((row) => `${row.is_metric ? row.id : format.query(row.id)} (${verdicts.ratio(row, row.ratio)})`);
  if (rows.length > named.length) return format.fill(store.rules.words.more, names.join(", "), rows.length - named.length);
  return new Intl.ListFormat("en-GB").format(names);
}

const headline = {
  /**
   * @param {Pair} compared One that is comparable, with its rows as they are shown.
   * @returns {{ text: string, tone: string }}
   */
  of({ queries, metrics, geometric_mean: mean }) {
    const rows = [...queries, ...metrics];
    const byWord = groupBy(rows, (row) => verdicts.word(row));
    const gaps = (mean?.left_out ?? []).length;
    /** @param {string} word There is nothing to single out when every query went the way of the mean. */
    const isEverywhere = (word) => mean?.verdict === word && byWord.get(word)?.length === queries.length - gaps;
    const changes = ["slower", "worse", "faster", "better"].flatMap((word) =>
      byWord.has(word) && !isEverywhere(word) ? `${word} in ${namesOf(byWord.get(word) ?? [])}` : [],
    );
    // Too few samples give no verdict, but a gap beyond the noise between runs is where to look.
    const suspects = (byWord.get("inconclusive") ?? []).filter(
      (row) => [undefined, "samples", "repeats"].includes(row.reason) && sizeOfChange(row) > Math.log(store.rules.single_run),
    );
    const same = `the same, within ${format.count((store.rules.same - 1) * 100)}%`;
    const verdict = mean?.verdict ?? (rows.every((row) => verdicts.word(row) !== "inconclusive") && byWord.has("same") ? "same" : "inconclusive");
    const isDecided = verdict === "slower" || verdict === "faster";
    const overall = isDecided ? `B is ${verdict}` : verdict === "same" ? same : verdict;
    const caveat = gaps ? `, leaving out ${format.plural(gaps, "query", "queries")}` : "";
    let text = overall + caveat;
    if (changes.length && isDecided) text = `${overall} overall${caveat}: ${changes.join("; ")}`;
    else if (changes.length) text = `B is ${changes.join("; ")}${mean ? `; overall ${text}` : ""}`;
    else if (suspects.length && !isDecided) text += `, but look at ${namesOf(suspects)}`;
    const directions = new Set([verdict, ...rows.map((row) => row.verdict)]);
    const [isWorse, isBetter] = [directions.has("slower"), directions.has("faster")];
    const tone = gaps || (isWorse && isBetter) ? "warn" : verdicts.tones[isWorse ? "slower" : isBetter ? "faster" : verdict];
    return { text: text[0].toUpperCase() + text.slice(1), tone };
  },

  /** @param {Pair} compared One that is comparable, with its rows as they are shown. */
  panel(compared) {
    const { queries, metrics, geometric_mean: mean, method } = compared;
    const { alpha, single_run, words } = store.rules;
    const counts = groupBy(mean ? queries : [...queries, ...metrics], (row) => verdicts.word(row));
    const tally = ["faster", "better", "slower", "worse", "same", "inconclusive"]
      .filter((verdict) => counts.has(verdict))
      .map((verdict) => `${counts.get(verdict)?.length} ${verdict}`)
      .join(", ");
    const basis = {
      paired: "Paired over interleaved rounds",
      runs: words.runs,
      blocks: format.fill(words.blocks, format.count((single_run - 1) * 100)),
      single: format.fill(words.single, format.count((single_run - 1) * 100)),
    }[method ?? "single"];
    const sentences = [
      mean?.ratio != null && `By the geometric mean, B takes ${format.ratio(mean.ratio)} the time of A.`,
      mean?.left_out?.length && `Left out: ${warnings.list(mean.left_out)}.`,
      tally && `${mean ? "Queries" : "Figures"}: ${tally}.`,
    ];
    const { text, tone } = headline.of(compared);
    return html(
      "section",
      { class: "panel" },
      html("h2", { class: `verdict ${tone}` }, text),
      html("p", {}, sentences.filter(Boolean).join(" ")),
      verdicts.explanation(compared.why),
      html("small", {}, format.fill(words.confidence, basis, format.count((1 - alpha) * 100))),
    );
  },
};
