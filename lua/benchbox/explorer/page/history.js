// The history view: for each cohort, what changed at which run, a figure over time, and a heat map of queries by runs.
/* global html, svg, fill, format, store, scoreOf, tagOf, route, charts, parts, timeline, heatMap, cohortsView, cohortPanel */
/* exported historyView */
"use strict";

/** @param {Shift} shift */
function shiftLength({ runs, is_current }) {
  const { words } = store.viewRules;
  if (runs === 1) return is_current ? words.latest : words.once;
  return is_current ? words.lasting : format.fill(words.until_next, runs);
}

/**
 * What the two runs say of themselves that differs, which is where to look first.
 * @param {Result} before
 * @param {Result} run
 */
function labelChanges(before, run) {
  const tags = timeline.tagNames([before, run]).map((name) => [name, tagOf(before, name), tagOf(run, name)]);
  const facts = [
    ["version", before.platform_version, run.platform_version],
    ["client", before.client_cpu_model, run.client_cpu_model],
    ["data in", before.storage_medium, run.storage_medium],
    ...tags,
  ];
  return facts
    .filter(([, from, to]) => from !== to)
    .map(([name, from, to]) => `${name} ${from ?? "none"} → ${to ?? "none"}`)
    .concat(before.settings_id === run.settings_id ? [] : "other settings");
}

/** @param {Finding} finding */
function findingItem({ run, line, shifts, faults }) {
  const { rules, viewRules } = store;
  const size = (/** @type {Shift} */ { from, to }) => Math.abs(Math.log(to / from));
  const isScore = (/** @type {Shift} */ { measure }) => Number(measure.kind === "score");
  const order = shifts.toSorted((a, b) => isScore(b) - isScore(a) || Number(b.is_worse) - Number(a.is_worse) || size(b) - size(a));
  const before = order[0]?.before ?? line.runs[line.runs.indexOf(run) - 1];
  const items = [
    ...faults.map(([{ name }, gap]) => html("li", { class: "bad" }, html("b", {}, `${name} ${viewRules.words[gap]}`))),
    ...order.map((shift) => {
      const { measure, from, to, is_worse } = shift;
      const word = measure.kind === "query" ? (is_worse ? "slower" : "faster") : is_worse ? "worse" : "better";
      return html(
        "li",
        { class: is_worse ? "worse" : "better" },
        html("b", {}, `${measure.name} ${word}, ${format.roughChange(to / from)}`),
        ` ${measure.show(from)} → ${measure.show(to)}, ${shiftLength(shift)}`,
      );
    }),
  ];
  const rest = items.splice(rules.most_named / 2);
  if (run.unranked_reason && !faults.length) {
    items.unshift(html("li", { class: "bad" }, html("b", {}, `No score: ${run.unranked_reason}`)));
  }
  const when = html("a", { href: route.detail(run) }, format.time(run.started_at));
  return html(
    "li",
    { class: "finding" },
    html("div", {}, when, html("small", {}, line.name)),
    html(
      "div",
      {},
      html("ul", {}, items),
      rest.length > 0 && html("details", {}, html("summary", {}, `${rest.length} more`), html("ul", {}, rest)),
      before && html("small", {}, labelChanges(before, run).join(" · ")),
    ),
    before && html("a", { class: "button", href: route.compare([before], [run]) }, "Compare"),
  );
}

/** @param {Line} line */
function moveNotices(line) {
  const { words } = store.viewRules;
  return timeline.elsewhere(line).map(({ runs, before, after }) => {
    const [{ cohort }, times] = [runs[0], runs.map((run) => format.time(run.started_at))];
    const text = runs[1]
      ? format.fill(words.runs_elsewhere, format.count(runs.length), line.name, times[0], times.at(-1), cohort.workload)
      : format.fill(words.run_elsewhere, line.name, format.occasion(runs[0]), cohort.workload);
    const links = [
      html("a", { href: route.compare([before], [after]) }, "Compare"),
      html("a", { href: route.link("history", { cohort: cohort.cohort_id }) }, "That cohort's history"),
    ];
    return parts.notice("warn", html("p", {}, text), html("div", { class: "links" }, links));
  });
}

/**
 * @param {Line[]} lines
 * @param {Tracked[]} measures
 * @param {Finding[]} findings Newest first.
 */
function findingsList(lines, measures, findings) {
  const [{ words, changes: rules }, list] = [store.viewRules, html("ul", { class: "findings" })];
  const short = lines.filter(({ runs }) => runs.length < rules.least_runs);
  const notes = [
    short.length < lines.length && findings.length === 0 && words.quiet,
    // Loud noise hides changes, so that finding none says little.
    ...lines.map((line) => {
      const step = timeline.usualStep(line, measures) ?? 1;
      return step >= rules.least_ratio && format.fill(words.noise, line.name, format.change(step).slice(1));
    }),
    short.length > 0 && format.fill(words.few, rules.least_runs),
  ];
  return [...lines.flatMap(moveNotices), list, parts.paged(list, findings, findingItem, 4), html("p", { class: "caption" }, notes.filter(Boolean).join(" "))];
}

/**
 * @param {Line[]} lines
 * @param {Tracked} measure
 * @param {Finding[]} findings
 */
function measurePlot(lines, measure, findings) {
  const when = (/** @type {Result} */ run) => Date.parse(run.started_at);
  const runs = lines.flatMap((line) => line.runs);
  const values = runs.flatMap((run) => timeline.value(measure, run) ?? []);
  if (!values.length) return [];
  /**
   * @param {Line} line
   * @param {Result} run
   * @param {SVGElement} mark
   */
  function linked(line, run, mark) {
    const value = measure.of(run);
    const outcome = typeof value === "number" ? measure.show(value) : (run.unranked_reason ?? store.viewRules.words[value]);
    const title = `${line.name}, ${format.occasion(run)}: ${outcome}`;
    return svg("a", { href: route.detail(run), tabindex: -1 }, svg("title", {}, title), mark);
  }
  const isWide = values.every((value) => value > 0) && values.some((value) => value > values[0] * 30 || value < values[0] / 30);
  const [across, up] = [charts.time(runs.map(when).sort((a, b) => a - b)), (isWide ? charts.log : charts.linear)(values, measure.tick)];
  const marked = findings.filter(({ shifts }) => shifts.some((shift) => !measure.key || shift.measure === measure));
  const plot = charts.plot(`${measure.name} over time`, across, up, (x, y) => [
    ...charts.marks(
      marked.map(({ run, shifts }) => ({
        at: x(when(run)),
        text: measure.key ? measure.name : shifts[1] ? `${shifts.length} changes` : shifts[0].measure.name,
      })),
      y(up.ticks[0]),
    ),
    ...lines.flatMap((line, series) => {
      const look = { class: `point series-${series % 8}`, r: line.runs.length > 60 ? 1.5 : 4 };
      /** @type {[number, number][]} */
      const points = [];
      const dots = line.runs.map((run) => {
        const [cx, value] = [x(when(run)), timeline.value(measure, run)];
        if (value != null) points.push([cx, y(value)]);
        // At the worse end of the axis, so that none passes for the best.
        const corner = [cx - 3, measure.best === "highest" ? y(up.ticks[0]) - 3 : 2];
        const cross = () => svg("path", { class: "cross", d: `M${corner}l6,6m0,-6l-6,6` });
        return linked(line, run, value == null ? cross() : svg("circle", { cx, cy: y(value), ...look }));
      });
      return [charts.line(points, series), ...dots];
    }),
  ]);
  /** @type {[string, string][]} */
  const keys = lines.map(({ name }, series) => [name, `series-${series % 8}`]);
  if (values.length < runs.length) keys.push([measure.key ? "No figure" : "Not ranked", "cross"]);
  return [charts.legend(keys), plot];
}

/**
 * @param {Result[]} members Newest first.
 * @param {Line[]} lines
 */
function runsTable(members, lines) {
  const metric = scoreOf(members[0].cohort);
  const ranked = lines.map(({ runs }) => runs.filter((run) => run.score != null));
  const previous = new Map(ranked.flatMap((runs) => runs.map((run, index) => [run, runs[index - 1]])));
  /** @param {Result} result */
  function change(result) {
    const before = previous.get(result);
    if (!before || Number(before.score) <= 0) return "–";
    const text = format.change(Number(result.score) / Number(before.score));
    return html("a", { href: route.compare([before], [result]), "aria-label": `${text}: compare` }, text);
  }
  /** @type {Column<Result>[]} */
  const columns = [
    { title: "Started (UTC)", cell: (result) => format.time(result.started_at) },
    { title: "Platform", kind: "name", cell: parts.name },
    {
      title: "Score",
      kind: "number strong",
      cell: (result) => (result.score == null ? parts.status(result) : metric.show(result.score)),
    },
    { title: "Change", kind: "number", cell: change },
  ];
  if (members.some(({ tags }) => tags)) columns.splice(2, 0, { title: "Tags", kind: "label extra version", cell: ({ tags }) => tags });
  return parts.table(columns, members, 5);
}

/**
 * A choice of which a panel may lack the option that the address names.
 * @param {string} label
 * @param {string} name
 * @param {[string, string][]} options The first is the default.
 * @param {() => void} changed
 */
function panelChoice(label, name, options, changed) {
  const field = parts.choice(label, name, options, changed);
  return { field: options.length > 1 && field, value: () => field.querySelector("select")?.value ?? "" };
}

/** @param {Result[]} members Of one cohort, newest first. */
function historyPanel(members) {
  const runs = [...members].reverse();
  const [lines, measures] = [timeline.lines(runs), timeline.measures(runs)];
  const findings = lines.flatMap((line) => timeline.findings(line, measures));
  findings.sort((a, b) => Date.parse(b.run.started_at) - Date.parse(a.run.started_at));
  const [plot, map] = [html("div"), html("div")];

  const shown = panelChoice("Show", "show", measures.map(({ key, name }) => [key, name]), drawPlot);
  /** @type {[string, string][]} */
  const baselines = [
    ["usual", "Each platform's median"],
    ["best", "Each row's best"],
  ];
  // A platform's only run would be held against itself.
  const repeated = lines.filter((line) => line.runs.length > 1);
  if (!repeated.length) baselines.shift();
  const against = panelChoice("Against", "against", baselines, drawMap);
  /** @type {[string, string][]} */
  const tags = timeline.tagNames(runs).map((name) => [`tag:${name}`, name]);
  const label = panelChoice("Label", "label", [...tags, ["date", "Date"]], drawMap);

  function drawPlot() {
    fill(plot, measurePlot(lines, measures.find(({ key }) => key === shown.value()) ?? measures[0], findings));
  }
  function drawMap() {
    const how = { tag: label.value() === "date" ? "" : label.value().slice(4), isAgainstBest: against.value() === "best" };
    const drawn = how.isAgainstBest ? lines : repeated;
    const note = drawn.length < lines.length && html("p", { class: "caption" }, store.viewRules.words.lone);
    fill(map, heatMap.draw(drawn, measures.filter(({ best }) => best), findings, how), note);
  }
  if (repeated.length) drawPlot();
  if (runs.length > 1) drawMap();
  /**
   * @param {string} title
   * @param {...Child} fields
   */
  const subtitle = (title, ...fields) =>
    html("div", { class: "title subtitle" }, html("h3", {}, title), html("div", { class: "choices" }, fields));
  return cohortPanel(
    members[0].cohort,
    "rankings",
    findingsList(lines, measures, findings),
    repeated.length > 0 && [subtitle("Over time", shown.field), plot],
    runs.length > 1 && [subtitle(baselines[1] ? "Queries by runs" : "Queries by runs, against each row's best", against.field, label.field), map],
    subtitle("Runs"),
    runsTable(members, lines),
  );
}

async function historyView() {
  await store.loadTimelines();
  const lead = "Like runs over time. A query is named where it moved by more than the noise between its platform's runs.";
  return cohortsView("History", lead, historyPanel, 5);
}
