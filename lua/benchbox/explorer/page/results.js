// The results view: a card for each run.
/* global html, svg, fill, format, store, scoreOf, parts, selection, filters */
/* exported resultsView */
"use strict";

/** @type {Order<Result>[]} */
const ORDERS = [
  { name: "", label: "Newest", key: (result) => -Date.parse(result.started_at) },
  { name: "oldest", label: "Oldest", key: (result) => Date.parse(result.started_at) },
  { name: "rank", label: "Rank", key: (result) => result.rank },
  { name: "time", label: "Geometric mean", key: (result) => result.cohort.metric === "geomean_ms" && result.score },
  {
    name: "throughput",
    label: "Throughput",
    key: (result) => result.rank != null && result.throughput_per_s != null && -result.throughput_per_s,
  },
  { name: "floor", label: "Floor", key: (result) => result.statement_overhead_min_ms },
  { name: "platform", label: "Platform", key: (result) => result.platform_name },
];

/** @param {string} outline */
function outlineChart(outline) {
  const bars = [...outline].map((digit, index) => {
    const height = digit === "x" ? 2 : 2 + Number(digit) * 2;
    return svg("rect", { x: index + 0.15, y: 20 - height, width: 0.7, height, class: digit === "x" && "bad" });
  });
  const frame = { viewBox: `0 0 ${outline.length} 20`, preserveAspectRatio: "none", "--bars": outline.length };
  return svg("svg", { class: "outline", ...frame }, svg("title", {}, "Each query's time, on a log scale"), bars);
}

/** @param {Result} result */
function card(result) {
  const { cohort } = result;
  const metric = scoreOf(cohort);
  const subject = cohort.test_type === "load" ? cohort.workload : format.plural(cohort.query_count, "query", "queries");
  const caption = [result.score != null && metric.label, subject].filter(Boolean).join(" · ");
  const asked = filters.metricOf(result);
  return html(
    "article",
    { class: "card" },
    html("p", { class: "eyebrow" }, format.benchmark(result)),
    html("h2", {}, parts.name(result)),
    html(
      "div",
      { class: "score" },
      result.score == null
        ? html("strong", { class: "none" }, "No score")
        : html("strong", {}, metric.show(result.score)),
      result.outline.length > 1 && outlineChart(result.outline),
    ),
    html("p", { class: "caption" }, caption),
    asked && html("p", { class: "asked" }, `${asked.name}: ${format.metric(asked.value, asked.unit)}`),
    result.tags && html("p", { class: "caption tags" }, result.tags),
    parts.badges(result),
    html(
      "div",
      { class: "foot" },
      html("time", { datetime: result.started_at }, format.time(result.started_at)),
      html("label", {}, selection.checkbox(result), "Compare"),
    ),
  );
}

function resultsView() {
  const [lead, list] = [html("span", { role: "status" }), html("div")];
  const sorting = parts.sorting(ORDERS, draw);
  const shown = () => sorting.sorted(filters.matching());
  function draw() {
    const [results, cards] = [shown(), html("div", { class: "cards" })];
    /** @param {(result: Result) => string} nameOf */
    const distinct = (nameOf) => new Set(results.map(nameOf)).size;
    lead.textContent = [
      (results.length < store.results.length ? `${format.count(results.length)} of ` : "") +
        format.plural(store.results.length, "run"),
      format.plural(distinct((result) => result.platform_name), "platform"),
      format.plural(distinct((result) => result.cohort.benchmark_id), "benchmark"),
    ].join(" · ");
    fill(list, results.length ? [cards, parts.paged(cards, results, card, 24)] : filters.nothing());
  }
  draw();
  function rows() {
    /** @param {keyof Result} column */
    const isPlain = (column) => !["outline", "settings_id"].includes(column) && !store.results.some((result) => result[column] instanceof Object);
    const columns = store.columns.filter(isPlain);
    return [columns, ...shown().map((result) => columns.map((column) => result[column]))];
  }
  return [
    parts.heading("Results", lead, parts.linkButton(), parts.csvButton("results.csv", rows)),
    filters.bar(draw, sorting.choice),
    list,
  ];
}
