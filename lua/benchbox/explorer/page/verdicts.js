// The table of a comparison's rows.
/* global html, format, store, charts, parts */
/* exported verdicts */
"use strict";

/**
 * @param {Row[]} rows
 * @returns {Axis} The same reach on each side of 1.
 */
function ratioAxis(rows) {
  const ratios = rows.flatMap(({ low, ratio, high }) => (ratio == null ? [] : [low ?? ratio, ratio, high ?? ratio]));
  const reaches = ratios.map((ratio) => Math.abs(Math.log(Number(ratio))));
  const widest = reaches.reduce((a, b) => Math.max(a, b), 0);
  const step = [1.1, 1.25, 1.5, 2, 3, 5, 10, 20, 50].find((each) => 2 * Math.log(each) >= widest) ?? 10 ** Math.ceil(widest / 2 / Math.LN10);
  return {
    at: (ratio) => Math.max(0.5 + Math.log(ratio) / Math.log(step) / 4, 0),
    ticks: [-2, -1, 0, 1, 2].map((power) => step ** power),
    label: (ratio) => `${Number(ratio.toPrecision(ratio < 1 ? 2 : 3))}×`,
  };
}

/** @param {Row} row */
const isThroughput = ({ is_metric, unit }) => !is_metric && unit === "per_s";

/** @param {Row} row How much worse B is, as a logarithm. A row with no direction has none. */
function costOf({ ratio, is_metric, better, unit }) {
  if (ratio == null || (is_metric && !better)) return null;
  return Math.log(ratio) * ((is_metric ? better === "higher" : unit === "per_s") ? -1 : 1);
}

/** @param {"a" | "b"} side */
const longestIn = (side) => (/** @type {Row} */ row) => row.unit === "ms" && row[side] != null && -row[side];

/** All of these take rows as `pair.shown` gives them. */
const verdicts = {
  tones: { faster: "good", slower: "bad", same: "client", inconclusive: "plain" },

  /** @type {Order<Row>[]} */
  orders: [
    { name: "", label: "As run", key: () => 0 },
    { name: "worse", label: "Most slowed", key: (row) => costOf(row) != null && -Number(costOf(row)) },
    { name: "better", label: "Most sped up", key: costOf },
    { name: "a", label: "Longest in A", key: longestIn("a") },
    { name: "b", label: "Longest in B", key: longestIn("b") },
    { name: "name", label: "Name", key: (row) => row.id },
  ],

  /** @param {Row} row */
  word: ({ is_metric, better, verdict }) => (is_metric ? better && store.rules.metric_verdicts[verdict] : verdict),

  /**
   * @param {Row} row
   * @param {number | undefined} ratio Its own, or a bound.
   */
  ratio: (row, ratio) => (isThroughput(row) ? format.change : format.ratio)(ratio),

  /** @param {Why[]} [lines] */
  explanation: (lines = []) => lines.map(({ message }) => html("p", { class: "why" }, message)),

  /**
   * @param {Row[]} rows
   * @param {(row: Row) => Child} [below]
   */
  table(rows, below) {
    const axis = ratioAxis(rows);
    /** @param {"a" | "b"} side */
    const figure = (side) => (/** @type {Row} */ row) =>
      row.is_metric ? format.metric(row[side], row.unit) : (row.unit === "ms" ? format.ms : format.rate)(row[side]);
    /** @param {Row} row */
    function verdict(row) {
      const { verdict, reason, missing_in, needed } = row;
      const word = verdicts.word(row);
      const why = reason && format.fill(store.rules.reasons[reason], missing_in ?? needed);
      return parts.badge(word && why ? `${word}: ${why}` : word, why ? "warn" : verdicts.tones[verdict]);
    }
    /** @type {Column<Row>[]} */
    const columns = [
      {
        title: rows[0].is_metric ? "Metric" : "Query",
        kind: "label",
        cell: (row) => (row.left_out ? html("b", {}, row.id) : row.id),
      },
      { title: "A", kind: "number extra", cell: figure("a") },
      { title: "B", kind: "number extra", cell: figure("b") },
      {
        title: charts.ruler(axis),
        kind: "chart",
        cell: ({ ratio, low, high, verdict }) =>
          charts.track(axis, { value: ratio, low, high, reference: 1, tone: verdicts.tones[verdict] }),
      },
      {
        title: rows.some(isThroughput) ? "B against A" : "B ÷ A",
        kind: "number strong",
        cell: (row) => verdicts.ratio(row, row.ratio),
      },
      {
        title: "Interval",
        kind: "number extra",
        cell: (row) => (row.low == null ? "–" : `${verdicts.ratio(row, row.low)} to ${verdicts.ratio(row, row.high)}`),
      },
      { title: "Verdict", kind: "outcome", cell: verdict },
    ];
    return html("div", { class: "queries ratios" }, parts.table(columns, rows, undefined, below));
  },
};
