// The compare view: two sides, each one run or several, and the verdict on each query.
/* global html, fill, groupBy, format, store, route, parts, pair, why, verdicts, headline, planTrees */
/* exported compareView */
"use strict";

/**
 * Whether a run can be pooled with another, as a further sample of the same thing.
 * @param {Result} run
 * @param {Result} other
 */
function isRepeat(run, other) {
  const keys = /** @type {const} */ (["cohort", "platform_name", "platform_version", "variant", "storage_medium", "settings_id"]);
  const isOtherSide = run.side_name && other.side_name && run.side_name !== other.side_name;
  return !isOtherSide && keys.every((key) => run[key] === other[key]);
}

/**
 * @param {Result[][]} sides
 * @param {number} position
 */
function sidePanel(sides, position) {
  const [own, chosen] = [sides[position], sides.flat()];
  /** @param {Result[]} results */
  const linkWith = (results) => (position ? route.compare(sides[0], results) : route.compare(results, sides[1]));
  const [model] = chosen;
  /** @param {Result} result */
  const isLike = ({ cohort }) =>
    !model ||
    /** @type {const} */ (["benchmark_id", "scale_factor", "test_type"]).every(
      (key) => cohort[key] === model.cohort[key],
    );
  const candidates = store.results.filter(
    (result) => !chosen.includes(result) && (own.length ? own.every((run) => isRepeat(run, result)) : isLike(result)),
  );
  /** @param {Result} result */
  const option = (result) =>
    html(
      "option",
      { value: result.result_id },
      [format.platform(result), result.platform_version, format.occasion(result), result.run_id]
        .filter(Boolean)
        .join(" · "),
    );
  const select = html(
    "select",
    { required: true, "aria-label": `A run for side ${"AB"[position]}` },
    html("option", { value: "" }, own.length ? "Add a repeat of this run…" : "Choose a run…"),
  );
  // Thousands of options would hold up the verdicts, so they wait until the list is used.
  function listOptions() {
    if (select.length > 1) return;
    for (const [label, group] of groupBy(candidates, format.benchmark)) {
      select.append(html("optgroup", { label }, group.map(option)));
    }
  }
  select.addEventListener("pointerdown", listOptions);
  select.addEventListener("focus", listOptions);
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    location.hash = linkWith([...own, store.find(select.value)]);
  }
  /** @param {Result} result */
  const run = (result) =>
    html(
      "div",
      { class: "run" },
      html(
        "div",
        {},
        parts.name(result),
        html("small", {}, `${format.benchmark(result)} · ${format.occasion(result)}`),
      ),
      html("a", { href: linkWith(own.filter((each) => each !== result)) }, "Remove"),
      parts.badges(result),
    );
  const form = html("form", { submit }, select, html("button", {}, "Add"));
  return parts.panel(
    position ? "B" : "A, the baseline",
    null,
    html("div", { class: "side" }, own.map(run), candidates.length > 0 && form),
  );
}

/**
 * @param {Profile[]} runs
 * @returns {{ groups: string, place: number }} `place` is NaN unless all are the same side of interleaved runs.
 */
function originOf(runs) {
  const isOneSide = runs.every((run) => run.group != null && run.side === runs[0].side);
  const groups = [...new Set(runs.map((run) => run.group))].sort().join(" ");
  return { groups, place: isOneSide ? Number(runs[0].side) : NaN };
}

/**
 * As on the command line, the sides of an interleaved run take the order that it recorded.
 * @param {Result[][]} sides Reordered in place.
 */
async function compareSides(sides) {
  const details = await Promise.all(sides.map((side) => Promise.all(side.map(store.detail))));
  const runs = details.map((side) => side.map((detail) => detail.profile));
  const [first, second] = runs.map(originOf);
  const isOrdered = first.groups === second.groups && Math.abs(first.place - second.place) > 0;
  if (isOrdered && first.place > second.place) for (const list of [sides, runs, details]) list.reverse();
  const compared = pair.compare({ name: "A", runs: runs[0] }, { name: "B", runs: runs[1] });
  return { ...compared, details, isOrdered, recorded: isOrdered && Math.min(first.place, second.place) === 1 };
}

/**
 * What changed under a row's verdict, and the plans of its query, which are drawn when they are opened.
 * @param {Row} row
 * @param {Detail[][]} details Of each side's runs.
 */
function evidenceOf(row, details) {
  const { query } = why.subjectOf(details[0][0].profile, row);
  if (query == null || row.left_out) return row.why?.length ? html("div", {}, verdicts.explanation(row.why)) : null;
  const [a, b] = details.map(([first]) => planTrees.find(first, query));
  const names = details.map((runs, side) => "AB"[side] + (runs.length > 1 ? ", its first run" : ""));
  const summary = html("summary", {}, "Plans");
  const plans = (a?.root || b?.root) && html("details", {}, summary);
  summary.addEventListener("click", () => summary.after(planTrees.pair(a, b, names)), { once: true });
  return row.why?.length || plans ? html("div", {}, verdicts.explanation(row.why), plans) : null;
}

/**
 * @param {Row[]} queries
 * @param {Row[]} metrics
 * @param {Row | undefined} mean
 * @param {Detail[][]} details
 */
function verdictPanels(queries, metrics, mean, details) {
  // A search has stages of its own, which are not compared.
  const stageCount = Math.max(...details.flat().map(({ profile, stages }) => (profile.queries.length ? stages.length : 0)));
  const holder = html("div");
  const sorting = parts.sorting(verdicts.orders, draw);
  function draw() {
    const { stage, notice } = parts.stageOf(stageCount);
    // A profile of several stages puts the stage before each id.
    const prefix = stage && stageCount > 1 ? `stage ${stage}: ` : "";
    const [rows, own] = [queries, metrics].map((list) => sorting.sorted(list.filter(({ id }) => id.startsWith(prefix))));
    const key = rows.some(({ unit }) => unit === "per_s")
      ? "B's figure over A's: less time, or more throughput, is faster"
      : "B's time over A's: left of the line is faster";
    if (mean) rows.unshift(mean);
    fill(
      holder,
      notice,
      rows.length > 0 && parts.panel("Verdicts", html("span", { class: "caption" }, key), verdicts.table(rows, (row) => evidenceOf(row, details))),
      own.length > 0 && parts.panel("Metrics", null, verdicts.table(own)),
    );
  }
  draw();
  /** @type {[string, string][]} */
  const stages = Array.from({ length: stageCount }, (_, index) => [`${index + 1}`, `${index + 1}`]);
  const choices = [
    stageCount > 1 && parts.choice("Stage", "stage", [["", "All"], ...stages], draw),
    queries.length + metrics.length > 1 && sorting.choice,
  ];
  return [choices.some(Boolean) && html("div", { class: "filters" }, choices), holder];
}

async function compareView() {
  const sides = ["a", "b"].map((name) => [...new Set(route.param(name).split(","))].filter(Boolean).map(store.find));
  const panels = () => html("div", { class: "pair" }, sidePanel(sides, 0), sidePanel(sides, 1));
  if (sides.some((side) => !side.length)) {
    return [
      parts.heading("Compare", "Choose a run for each side. Repeats of a run make the verdicts sharper."),
      panels(),
    ];
  }
  const compared = await compareSides(sides);
  const { geometric_mean: mean, details } = compared;
  const [queries, metrics] = [compared.queries, compared.metrics].map((rows) => rows.map(pair.shown));
  const lines = [mean ?? [], queries, metrics].flat().map((row) => ({ ...row, verdict: verdicts.word(row) }));
  const columns = /** @type {const} */ (["id", "unit", "a", "b", "ratio", "low", "high", "verdict", "reason"]);
  const notes = compared.warnings.map(({ code, message }) => html("p", {}, parts.badge(code), " ", message));
  return [
    parts.heading(
      "Compare",
      "The verdicts and warnings of benchbox compare.",
      !compared.isOrdered && html("a", { class: "button", href: route.compare(sides[1], sides[0]) }, "Swap sides"),
      parts.linkButton(),
      compared.comparable &&
        parts.csvButton("comparison.csv", () => [[...columns], ...lines.map((row) => columns.map((name) => row[name]))]),
    ),
    panels(),
    compared.recorded && html("p", { class: "caption" }, format.fill(store.rules.words.baseline, "A")),
    compared.comparable ? headline.panel({ ...compared, queries, metrics }) : html("h2", { class: "verdict bad" }, "These cannot be compared"),
    notes.length > 0 && parts.notice(compared.comparable ? "warn" : "bad", notes),
    ...(compared.comparable ? verdictPanels(queries, metrics, mean, details) : []),
  ];
}
