// One result: its figures, its queries against the floor, what the platform said of it, and its environment.
/* global html, fill, format, store, scoreOf, route, charts, parts */
/* global distributionPanel, curvePanel, seriesPanels, serverPanels */
/* exported detailView */
"use strict";

/** The share of requests that lies beyond each percentile of the tail. */
const TAILS = { p90_ms: 0.1, p99_ms: 0.01, p999_ms: 0.001, service_p99_ms: 0.01 };

/**
 * @param {Figures} figures
 * @param {keyof typeof TAILS} name
 */
const isThin = (figures, name) => figures[name] != null && figures.succeeded * TAILS[name] < store.viewRules.least_beyond;

/**
 * @param {Figures} figures
 * @param {keyof typeof TAILS} name
 */
const tailText = (figures, name) => (isThin(figures, name) ? "~" : "") + format.ms(figures[name]);

/** @param {Figures[]} rows */
function tailNotes(rows) {
  const [{ words }, names] = [store.viewRules, /** @type {(keyof typeof TAILS)[]} */ (Object.keys(TAILS))];
  const hasThin = rows.some((row) => names.some((name) => isThin(row, name)));
  const notes = [rows.some((row) => row.service_median_ms != null) && words.service, hasThin && words.thin];
  return notes.flatMap((note) => (note ? html("p", { class: "caption" }, note) : []));
}

/** @param {Figures} figures */
function faultBadge({ answer, failed, allowed, timeouts, succeeded }) {
  const counts = Object.entries({ failed, "allowed to fail": allowed, "timed out": timeouts });
  const faults = counts.flatMap(([what, count]) => (count ? `${format.count(count)} ${what}` : []));
  return parts.badge(answer === "failed" ? "wrong answer" : faults.join(", ") || (!succeeded && "not measured"), "bad");
}

/**
 * @param {string} title
 * @param {(figures: Figures) => string} cell
 * @returns {Column<Figures>}
 */
const extraColumn = (title, cell) => ({ title, cell, kind: "number extra" });

/**
 * @param {Figures[]} rows
 * @returns {Column<Figures>[]}
 */
function loadColumns(rows) {
  const service = [
    extraColumn("Service p50", (row) => format.ms(row.service_median_ms)),
    extraColumn("Service p99", (row) => tailText(row, "service_p99_ms")),
  ];
  return [
    extraColumn("p90", (row) => tailText(row, "p90_ms")),
    extraColumn("p99", (row) => tailText(row, "p99_ms")),
    extraColumn("p99.9", (row) => tailText(row, "p999_ms")),
    extraColumn("Max", (row) => format.ms(row.max_ms)),
    ...(rows.some((row) => row.service_median_ms != null) ? service : []),
    extraColumn("Throughput", (row) => format.rate(row.throughput_per_s)),
    extraColumn("Requests", (row) => format.count(row.succeeded)),
  ];
}

/**
 * @param {Result} result
 * @param {Figures[]} queries
 * @param {boolean} isLoad
 */
function queriesPanel(result, queries, isLoad) {
  const [floor, holder] = [result.statement_overhead_min_ms, html("div", { class: isLoad ? "queries load" : "queries" })];
  /** @param {Figures} query */
  const high = (query) => (isLoad ? query.p99_ms : query.max_ms);
  const serialColumns = [
    extraColumn("Min", (query) => format.ms(query.min_ms)),
    extraColumn("Max", (query) => format.ms(query.max_ms)),
    ...(queries.some((query) => query.cold_ms != null) ? [extraColumn("Cold", (query) => format.ms(query.cold_ms))] : []),
    extraColumn("Samples", (query) => format.count(query.succeeded)),
  ];
  /** @type {Order<Figures>[]} */
  const orders = [
    { name: "", label: "As run", key: () => 0 },
    { name: "name", label: "Name", key: (query) => query.query_id },
    { name: "time", label: "Slowest", key: (query) => -(query.median_ms ?? Number.MAX_VALUE) },
  ];
  if (isLoad) orders.push({ name: "p99", label: "Highest p99", key: (query) => -(query.p99_ms ?? Number.MAX_VALUE) });
  const sorting = parts.sorting(orders, draw);
  function draw() {
    const times = [floor ?? 0, ...queries.flatMap((query) => [query.min_ms ?? 0, high(query) ?? 0])];
    const axis = (route.param("axis") === "linear" ? charts.linear : charts.log)(times, format.tickMs);
    /** @type {Column<Figures>[]} */
    const columns = [
      { title: "Query", kind: "label", cell: (query) => [query.query_id, " ", faultBadge(query)] },
      {
        title: charts.ruler(axis),
        kind: "chart",
        cell: (query) =>
          charts.track(axis, { value: query.median_ms, low: query.min_ms, high: high(query), reference: floor }),
      },
      { title: "Median", kind: "number strong", cell: (query) => format.ms(query.median_ms) },
      ...(isLoad ? loadColumns(queries) : serialColumns),
    ];
    fill(holder, parts.table(columns, sorting.sorted(queries)));
  }
  draw();
  /** @type {[string, string][]} */
  const keys = [
    ["Median", "series-0"],
    [isLoad ? "Min to p99" : "Min to max", "range"],
  ];
  const probe = result.custom_probe ? "Custom probe" : "Floor";
  if (floor != null) keys.push([`${probe}, ${format.ms(floor)}: never subtracted`, "reference"]);
  /** @type {[string, string][]} */
  const axes = [
    ["", "Logarithmic"],
    ["linear", "Linear"],
  ];
  const choices = html("div", { class: "choices" }, queries.length > 1 && sorting.choice, parts.choice("Axis", "axis", axes, draw));
  return parts.panel("Queries", [charts.legend(keys), choices], holder, tailNotes(queries));
}

/** @param {Figures & LoadFacts} stage Or a group. */
function loadOf({ connections, users, target_per_s }) {
  const crowd = [users != null && format.plural(users, "user"), connections != null && format.plural(connections, "connection")];
  return crowd.filter(Boolean).join(" on ") + (target_per_s == null ? "" : ` at ${format.rate(target_per_s)}`);
}

/** @param {Stage} stage */
function totalsPanel(stage) {
  /** @type {(Figures & LoadFacts & { group_name?: string })[]} */
  const rows = [stage, ...(stage.groups ?? [])];
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    {
      title: rows[1] ? "Group" : "Load",
      kind: "label",
      cell: (row) => [
        row.group_name ?? "All requests",
        " ",
        faultBadge(row),
        parts.badge(row.rate_missed && "missed its rate", "bad"),
        html("small", {}, loadOf(row)),
      ],
    },
    { title: "Median", kind: "number strong", cell: (row) => format.ms(row.median_ms) },
    ...loadColumns(rows),
  ];
  return parts.panel("Latency", null, parts.table(columns, rows), tailNotes(rows));
}

/** @param {Detail["metrics"][number]} metrics */
function metricsPanel(metrics) {
  /** @type {Column<(typeof metrics)[number]>[]} */
  const columns = [
    { title: "Metric", kind: "label", cell: ({ name }) => name },
    { title: "Value", kind: "number strong", cell: ({ value, unit }) => format.metric(value, unit) },
    {
      title: "Notes",
      kind: "extra",
      cell: ({ count, p99, unit, better }) =>
        [count && `median of ${format.count(count)}, p99 ${format.metric(p99, unit)}`, better && `${better} is better`]
          .filter(Boolean)
          .join("; "),
    },
  ];
  return parts.panel("Metrics", null, parts.table(columns, metrics));
}

/** @param {LoadFacts["events"]} events */
function eventsPanel(events) {
  /** @type {Column<(typeof events)[number]>[]} */
  const columns = [
    { title: "Event", kind: "label", cell: ({ event_id }) => event_id },
    { title: "At", kind: "number", cell: ({ at_s }) => `${format.count(at_s)} s` },
    { title: "Took", kind: "number", cell: ({ duration_ms }) => format.ms(duration_ms) },
    { title: "Status", cell: ({ status }) => status?.toLowerCase() },
  ];
  return parts.panel("Events", null, parts.table(columns, events, 10));
}

/**
 * @param {Result} result
 * @param {Figures[]} queries
 * @param {Stage} stage
 * @param {Waits | undefined} waits
 */
function loadContent(result, queries, stage, waits) {
  const groups = stage.groups ?? [];
  const apart = groups.flatMap((group) => [
    html("h2", { class: "part" }, `Group ${group.group_name}`),
    group.queries.length > 0 && queriesPanel(result, group.queries, true),
    group.distribution.length > 0 && distributionPanel(group),
  ]);
  const together = [queries.length > 0 && queriesPanel(result, queries, true), stage.distribution.length > 0 && distributionPanel(stage)];
  return [
    totalsPanel(stage),
    ...(groups.length ? apart : together),
    ...(stage.series.length ? seriesPanels(stage, queries, waits) : []),
    stage.events.length > 0 && eventsPanel(stage.events),
  ];
}

/**
 * A stage before the last is ranked among the same stage of its cohort's ranked runs.
 * @param {Result} result
 * @param {number | null} index Null for the last stage, or a serial run.
 */
function rankText(result, index) {
  const rivals = store.results.filter((other) => other.cohort === result.cohort && other.rank != null);
  if (result.rank == null) return "–";
  if (index == null) return `${result.rank} of ${format.count(rivals.length)}`;
  const own = result.stage_scores?.[index];
  if (own?.value == null) return "–";
  const sign = scoreOf({ ...result.cohort, metric: own.metric }).best === "highest" ? -1 : 1;
  const scores = rivals.flatMap(({ stage_scores }) => stage_scores?.[index]?.value ?? []);
  return `${1 + scores.filter((score) => sign * score < sign * Number(own.value)).length} of ${format.count(scores.length)}`;
}

/**
 * @param {Result} result
 * @param {Detail} detail
 * @param {number} index
 */
function stageTiles(result, detail, index) {
  const [queries, stage, isLast] = [detail.queries[index], detail.stages.at(index), index === detail.queries.length - 1];
  /** @type {[string, string][]} */
  const figures = stage
    ? [
        ["Throughput", format.rate(stage.throughput_per_s)],
        ["Median latency", format.ms(stage.median_ms)],
        ["p99 latency", tailText(stage, "p99_ms")],
        ["Failed requests", format.count(stage.failed + stage.allowed)],
      ]
    : [
        ["Geometric mean", format.ms(result.geomean_ms)],
        ["Queries measured", `${queries.filter((query) => query.succeeded).length} of ${queries.length}`],
      ];
  const own = isLast ? undefined : result.stage_scores?.[index];
  const { label, show } = scoreOf({ ...result.cohort, metric: own?.metric ?? result.cohort.metric });
  const headline = isLast ? result.headline : own?.metric === "headline" && result.rank != null ? own.value : null;
  if (headline != null) figures.unshift([label, show(headline)]);
  figures.push(
    [result.custom_probe ? "Custom probe" : "Floor", format.ms(result.statement_overhead_min_ms)],
    [`${isLast ? "Rank" : `Rank in stage ${index + 1}`} by ${label}`, rankText(result, isLast ? null : index)],
  );
  return parts.tiles(figures);
}

/**
 * @param {Result} result
 * @param {Detail} detail
 * @param {number} index
 */
function stageContent(result, detail, index) {
  const [queries, stage, metrics] = [detail.queries[index], detail.stages.at(index), detail.metrics[index]];
  const [{ counters, waits }, { plans, sizes, stages }] = [detail.activity[index], detail];
  const told = [
    plans.length > 0 && serverPanels.plans(plans),
    (counters || waits) && html("div", { class: "pair" }, counters && serverPanels.counters(counters), waits && serverPanels.waits(waits)),
    sizes && serverPanels.sizes(sizes),
  ];
  return [
    stageTiles(result, detail, index),
    curvePanel(stages, index, (each) => `Stage ${each + 1}, ${loadOf(stages[each])}`),
    metrics.length > 0 && metricsPanel(metrics),
    ...(stage ? loadContent(result, queries, stage, waits) : [queries.length > 0 && queriesPanel(result, queries, false)]),
    told.some(Boolean) && html("h2", { class: "part" }, "What the platform said"),
    ...told,
  ];
}

/** @param {Detail["sections"][number]} section */
function environmentPanel({ title, source, source_of, status, facts }) {
  const isKnown = source === "observed" || source === "measured";
  const tone = isKnown ? "good" : source === "unavailable" ? "" : "warn";
  const evidence = [
    parts.badge(source && `${source_of ? `${source_of}: ` : ""}${format.words(source)}`, tone),
    parts.badge(status !== "available" && status !== source && status && format.words(status)),
  ];
  const rows = facts.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]);
  return parts.panel(
    title,
    html("div", { class: "badges" }, evidence),
    rows.length > 0 && html("dl", { class: "facts" }, rows),
  );
}

async function detailView() {
  const result = store.find(route.current().id);
  const detail = await store.detail(result);
  const { stages, sections, errors } = detail;
  const [lead, holder] = [html("span"), html("div")];
  function draw() {
    const { stage, notice } = parts.stageOf(detail.queries.length);
    const index = (stage ?? detail.queries.length) - 1;
    const facts = [
      result.platform_version && `Version ${result.platform_version}`,
      `scale ${result.scale_factor}`,
      // The cohort's workload speaks of the last stage.
      stages.length > 1 ? `stage ${index + 1} of ${stages.length}, ${loadOf(stages[index])}` : result.cohort.workload,
      `${format.time(result.started_at)} UTC`,
    ];
    fill(lead, facts.filter(Boolean).join(" · "));
    fill(holder, notice, stageContent(result, detail, index));
  }
  draw();
  /** @type {[string, string][]} */
  const choices = stages.map((stage, index) => [
    index === stages.length - 1 ? "" : String(index + 1),
    `${index + 1}: ${loadOf(stage)}, ${stage.target_per_s == null ? "" : "reached "}${format.rate(stage.throughput_per_s)}`,
  ]);
  const chosen = choices[(parts.stageOf(stages.length).stage ?? stages.length) - 1]?.[0];
  const cohort = { cohort: result.cohort_id };
  return [
    parts.heading(
      `${result.benchmark_name} on ${format.platform(result)}`,
      lead,
      parts.linkButton(),
      html("a", { class: "button", href: route.link("rankings", cohort) }, "Ranking"),
      html("a", { class: "button", href: route.link("history", cohort) }, "History"),
      html("a", { class: "button primary", href: route.compare([result], []) }, "Compare"),
    ),
    parts.badges(result),
    result.remarks.length > 0 && parts.notice("warn", result.remarks.map(({ message }) => html("p", {}, message))),
    errors.length > 0 &&
      parts.notice(
        "bad",
        errors.map((error) => html("p", {}, error)),
      ),
    stages.length > 1 && html("div", { class: "filters" }, parts.choice("Stage", "stage", choices, draw, chosen)),
    holder,
    html("h2", { class: "part" }, "Environment, and how each part is known"),
    html("div", { class: "environment" }, sections.map(environmentPanel)),
  ];
}
