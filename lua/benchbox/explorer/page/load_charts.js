// The charts of a load test: its stages, its latency distribution, and its time series with what happened meanwhile.
/* global html, svg, fill, format, route, charts, parts, interval */
/* exported distributionPanel, curvePanel, seriesPanels */
"use strict";

/** @typedef {{ name: string, colour: number, points: [seconds: number, value: number | null][] }} Trace */

/** In the order of stacking, each with its colour. */
const WAIT_CLASSES = new Map(Object.entries({ cpu: 2, lock: 3, io: 4, wal: 1, client: 6, other: 7 }));

/** @param {Figures & LoadFacts} stage */
function distributionPanel({ distribution, median_ms, p99_ms }) {
  const across = charts.log(
    distribution.flatMap(([from, to]) => [from, to]),
    format.tickMs,
  );
  // Timeouts are in it too.
  const total = interval.sum(distribution.map(([, , count]) => count)) || 1;
  const shares = distribution.map(([, , count]) => (100 * count) / total);
  const up = charts.linear(shares, (share) => `${format.count(share)}%`);
  const description = `Latency distribution: median ${format.ms(median_ms)}, p99 ${format.ms(p99_ms)}`;
  const plot = charts.plot(description, across, up, (x, y) => [
    ...distribution.map(([from, to, count], index) => {
      const height = Math.max(y(0) - y(shares[index]), 1);
      const box = { x: x(from), y: y(0) - height, width: Math.max(x(to) - x(from) - 1, 1), height };
      const title = `${format.ms(from)} to ${format.ms(to)}: ${format.plural(count, "request")}`;
      return svg("rect", { class: "column", ...box }, svg("title", {}, title));
    }),
    ...Object.entries({ p50: median_ms, p99: p99_ms }).flatMap(([name, ms]) =>
      ms == null
        ? []
        : [
            svg("line", { class: "marker", x1: x(ms), x2: x(ms), y1: 12, y2: y(0) }),
            svg("text", { x: x(ms), y: 9, "text-anchor": name === "p50" ? "end" : "start" }, name),
          ],
    ),
  ]);
  return parts.panel("Latency distribution", null, plot);
}

/**
 * Latency against throughput, with a point for each stage.
 * @param {Stage[]} stages
 * @param {number} chosen
 * @param {(index: number) => string} nameOf
 */
function curvePanel(stages, chosen, nameOf) {
  const measured = [...stages.entries()].filter(([, stage]) => stage.succeeded && stage.throughput_per_s && stage.p99_ms);
  // A search goes back and forth, so its stages are joined in the order of their load.
  const isPaced = stages.every(({ target_per_s }) => target_per_s);
  const loadOf = (/** @type {Stage} */ stage) => (isPaced ? stage.target_per_s : (stage.users ?? stage.connections)) ?? 0;
  measured.sort(([, a], [, b]) => loadOf(a) - loadOf(b));
  if (measured.length < 2) return null;
  const isFlawed = (/** @type {Stage} */ stage) => stage.rate_missed || stage.failed + stage.allowed > 0;
  const across = charts.linear(measured.map(([, stage]) => Number(stage.throughput_per_s)), format.rate);
  const up = charts.log(measured.flatMap(([, stage]) => [stage.median_ms ?? 0, stage.p99_ms ?? 0]), format.tickMs);
  const plot = charts.plot("Latency against throughput", across, up, (x, y) =>
    /** @type {const} */ (["median_ms", "p99_ms"]).flatMap((figure, series) => {
      /** @type {[number, number][]} */
      const points = measured.map(([, stage]) => [x(Number(stage.throughput_per_s)), y(stage[figure] ?? 0)]);
      const dots = measured.map(([index, stage], place) => {
        const [cx, cy] = points[place];
        const title = `${nameOf(index)}: ${format.rate(stage.throughput_per_s)}, ${format.ms(stage[figure])}`;
        const href = route.link(route.current().path, { stage: String(index + 1) });
        return svg(
          "a",
          { href, tabindex: -1 },
          svg("title", {}, title),
          svg("circle", { cx, cy, r: index === chosen ? 7 : 4, class: `point series-${series}${isFlawed(stage) ? " hollow" : ""}` }),
          series === 1 && svg("text", { x: cx, y: cy - 11, "text-anchor": "middle" }, String(index + 1)),
        );
      });
      return [charts.line(points, series), ...dots];
    }),
  );
  /** @type {[string, string][]} */
  const keys = [
    ["p50", "series-0"],
    ["p99", "series-1"],
  ];
  if (stages.some(isFlawed)) keys.push(["Missed its rate, or had errors", "hollow"]);
  return parts.panel("Latency against throughput, by stage", charts.legend(keys), plot);
}

/**
 * A plot over a stage's time, behind which are its outages and events.
 * @param {string} title
 * @param {Stage} stage
 * @param {Axis} up
 * @param {[string, string][]} keys
 * @param {(x: Projection, y: Projection) => Child[]} marks
 */
function stagePlot(title, stage, up, keys, marks) {
  const gaps = [
    ...stage.outages.map((gap) => ({ ...gap, name: "Outage", look: "outage" })),
    ...stage.client_pauses.map((gap) => ({ ...gap, name: "Client paused", look: "pause" })),
  ];
  const ends = [stage, ...(stage.groups ?? [])].map(({ series }) => series.at(-1)?.[0] ?? 0);
  const across = charts.elapsed(Math.max(...ends, ...gaps.map(({ at_s, duration_s }) => at_s + duration_s), stage.events.at(-1)?.at_s ?? 0));
  const plot = charts.plot(title, across, up, (x, y) => [
    ...gaps.map(({ at_s, duration_s, name, look }) => {
      const box = { x: x(at_s), y: 12, width: Math.max(x(at_s + duration_s) - x(at_s), 2), height: y(0) - 12 };
      return svg("rect", { class: `band ${look}`, ...box }, svg("title", {}, `${name}: ${format.ms(duration_s * 1000)}`));
    }),
    ...marks(x, y),
    ...charts.marks(stage.events.map(({ event_id, at_s = 0 }) => ({ at: x(at_s), text: event_id })), y(0)),
  ]);
  const bands = new Map(gaps.map(({ name, look }) => [name, `band ${look}`]));
  return parts.panel(title, null, charts.legend([...keys, ...bands]), plot);
}

/**
 * @param {string} title
 * @param {Stage} stage
 * @param {Trace[]} traces
 * @param {(values: number[]) => Axis} axisFor
 */
function tracesPanel(title, stage, traces, axisFor) {
  const up = axisFor(traces.flatMap(({ points }) => points.map(([, value]) => value ?? 0)));
  return stagePlot(title, stage, up, traces.map(({ name, colour }) => [name, `series-${colour % 8}`]), (x, y) =>
    traces.map(({ points, colour }) => charts.line(points.map(([at, value]) => (value == null ? null : [x(at), y(value)])), colour)),
  );
}

/**
 * @param {Stage} stage
 * @param {NonNullable<Waits["series"]>} series
 */
function waitsOverTime(stage, series) {
  const classes = [...WAIT_CLASSES].filter(([name]) => series.some((point) => point.classes[name]));
  /** @param {(typeof series)[number]} point */
  const heightOf = (point, count = classes.length) => classes.slice(0, count).reduce((sum, [name]) => sum + (point.classes[name] ?? 0), 0);
  const up = charts.linear(series.map((point) => heightOf(point)), format.count);
  const width = series.slice(1).reduce((least, { second }, index) => Math.min(least, second - series[index].second || least), Infinity);
  const end = Math.max(stage.series.at(-1)?.[0] ?? 0, series[series.length - 1].second);
  return stagePlot("Active sessions, by what they wait for", stage, up, classes.map(([name, colour]) => [name, `series-${colour}`]), (x, y) =>
    classes.map(([name, colour], layer) => {
      const boxes = series.map((point) => {
        const [left, right] = [x(point.second), x(Math.min(point.second + width, end))];
        return `M${left},${y(heightOf(point, layer))}H${right}V${y(heightOf(point, layer + 1))}H${left}z`;
      });
      return svg("path", { class: `area series-${colour}`, d: boxes.join("") }, svg("title", {}, name));
    }),
  );
}

/**
 * Throughput and latency over time: of all requests, or of each group or query, or of one alone.
 * @param {Stage} stage
 * @param {Figures[]} queries
 * @param {Waits | undefined} waits
 */
function seriesPanels(stage, queries, waits) {
  const [holder, POSITIONS] = [html("div", { class: "pair" }), { succeeded: 1, failed: 2, p50: 3, p99: 4 }];
  /**
   * @param {string} name
   * @param {number} colour
   * @param {Series} series
   * @param {keyof typeof POSITIONS} figure
   * @returns {Trace}
   */
  const trace = (name, colour, series, figure) => ({
    name,
    colour,
    // In the middle of the time that it covers.
    points: series.map((point, index) => [((series[index - 1]?.[0] ?? 0) + point[0]) / 2, point[POSITIONS[figure]]]),
  });
  const splits = new Map([
    ["group", (stage.groups ?? []).map(({ group_name, series }) => ({ name: group_name, series }))],
    ["query", queries.flatMap(({ query_id, series }) => (series ? { name: query_id, series } : []))],
  ]);
  /** @type {[string, string][]} */
  const options = [["", "All requests"]];
  for (const [kind, members] of [...splits].filter(([, members]) => members.length > 1)) {
    options.push([kind, `Each ${kind}`]);
    for (const member of members) {
      options.push([`${kind}:${member.name}`, `Only ${kind} ${member.name}`]);
      splits.set(`${kind}:${member.name}`, [member]);
    }
  }
  const latency = parts.choice("Latency", "latency", [["", "p99"], ["p50", "p50"]], draw);
  function draw() {
    const split = splits.get(route.param("by")) ?? [];
    const each = (/** @type {keyof typeof POSITIONS} */ figure) => split.map(({ name, series }, colour) => trace(name, colour, series, figure));
    const rates = split.length ? each("succeeded") : [trace("Succeeded", 0, stage.series, "succeeded")];
    if (stage.failed + stage.allowed) rates.push(trace(split.length ? "Failed, in all" : "Failed", split.length || 3, stage.series, "failed"));
    const figure = route.param("latency") === "p50" ? "p50" : "p99";
    latency.hidden = !split.length;
    const latencies = split.length ? each(figure) : [trace("p50", 0, stage.series, "p50"), trace("p99", 1, stage.series, "p99")];
    fill(
      holder,
      tracesPanel("Requests a second", stage, rates, (values) => charts.linear(values, format.count)),
      tracesPanel(split.length ? `${figure} latency over time` : "Latency over time", stage, latencies, (values) => charts.log(values, format.tickMs)),
    );
  }
  draw();
  return [
    html("div", { class: "title part" }, html("h2", {}, "Over time"), options.length > 1 && html("div", { class: "choices" }, latency, parts.choice("Show", "by", options, draw))),
    holder,
    !!waits?.series?.length && waitsOverTime(stage, waits.series),
  ];
}
