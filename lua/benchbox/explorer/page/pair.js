// benchbox.compare.pair, in JavaScript. A spec under node holds the two to the same verdicts.
/* global groupBy, format, store, interval, failures, warnings, why */
/* exported pair */
"use strict";

/**
 * benchbox.compare.rules.
 * @typedef {object} Rules
 * @property {number} alpha
 * @property {number} trim
 * @property {number} same
 * @property {number} apart
 * @property {number} lasting_noise
 * @property {number} single_run
 * @property {number} plain_allowances
 * @property {Record<"widest" | "wanted" | "least", number>} samples
 * @property {Record<"excess" | "deviations", number>} errors
 * @property {Record<"factor" | "gap_ms" | "share" | "small_gap_ms" | "small_factor", number>} floor
 * @property {{ code: string, title: string }[]} refusals
 * @property {Difference[]} differences
 * @property {WhyRules} why
 * @property {number} most_named
 * @property {Record<string, string>} reasons
 * @property {Record<string, string>} words
 * @property {Record<string, string>} metric_verdicts
 */

/**
 * @typedef {object} Timing
 * @property {string} id
 * @property {string} [metric]
 * @property {string} [query]
 * @property {number} [stage]
 * @property {number} [ms]
 * @property {Samples} samples
 * @property {number} count
 * @property {number} [rounding]
 * @property {boolean} [failed]
 * @property {number[]} [rows]
 * @property {string} [digest]
 * @property {boolean} [checked]
 * @property {number} attempts
 * @property {number} [errors]
 * @property {number} [timeouts]
 * @property {boolean} [capped]
 * @property {boolean} [many]
 * @property {boolean} [repeats]
 * @property {number} [value] This and the rest are of a metric.
 * @property {string} [unit]
 * @property {"higher" | "lower"} [better]
 * @property {boolean} [bounded]
 */

/**
 * benchbox.compare.profile makes one for each bundle when the site is built.
 * @typedef {object} Profile
 * @property {string} platform
 * @property {string} title
 * @property {Record<string, string>} identity
 * @property {string} [group]
 * @property {string} [side]
 * @property {string} inputs
 * @property {boolean} is_first_release
 * @property {{ label: string, flagged: boolean }} locality
 * @property {Floor} [floor]
 * @property {Facts} [evidence]
 * @property {Record<string, Record<string, string>>} traits
 * @property {Warning[]} cautions
 * @property {Timing[]} queries
 * @property {Timing[]} metrics
 * @property {boolean} [in_blocks]
 */

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string} [unit] "ms" or "per_s"; or a metric's own.
 * @property {boolean} [is_metric]
 * @property {"higher" | "lower"} [better]
 * @property {"faster" | "slower" | "same" | "inconclusive"} verdict
 * @property {number} [a]
 * @property {number} [b]
 * @property {number} [ratio]
 * @property {number} [low]
 * @property {number} [high]
 * @property {"missing" | "failed" | "answers" | "unmeasured" | "errors" | "samples" | "repeats" | "zero" | "bounded"} [reason]
 * @property {number} [count]
 * @property {number} [needed]
 * @property {{ a: Failures, b: Failures, repeats?: boolean }} [failures]
 * @property {{ a: boolean, b: boolean }} [flattered]
 * @property {string} [missing_in]
 * @property {boolean} [digests_differ]
 * @property {Estimate} [estimate]
 * @property {Why[]} [why]
 * @property {string[]} [left_out]
 */

/** @typedef {{ name: string, runs: Profile[] }} Side */
/** @typedef {"paired" | "blocks" | "runs" | "single"} Method */
/** @typedef {Timing & { rounding: number, failures: Failures, timings: (Timing & { inputs: string })[] }} Pooled */
/** @typedef {{ comparable: boolean, warnings: Warning[], queries: Row[], metrics: Row[], geometric_mean?: Row, method?: Method, why?: Why[] }} Pair */

const pair = {
  /** @param {Samples} samples */
  median(samples) {
    const order = interval.sorted(samples);
    return order.length ? (order[(order.length - 1) >> 1] + order[order.length >> 1]) / 2 : undefined;
  },

  /**
   * @param {Side} side
   * @param {"queries" | "metrics"} kind
   * @returns {Map<string, Pooled>}
   */
  pool(side, kind) {
    const all = side.runs.flatMap((run, place) => run[kind].map((each) => ({ ...each, inputs: run.inputs, place })));
    const pooled = new Map();
    for (const [id, timings] of groupBy(all, (timing) => timing.id)) {
      /** @type {Samples} */
      const samples = side.runs.map((_, place) => timings.findLast((each) => each.place === place)?.ms ?? false);
      /** @param {keyof Failures} name */
      const total = (name) => interval.sum(timings.map((timing) => timing[name] ?? 0));
      pooled.set(id, {
        ...(timings.length === 1 ? timings[0] : { id, metric: timings[0].metric, samples, count: timings.length }),
        timings,
        ms: pair.median(samples),
        failed: timings.some((timing) => timing.failed),
        capped: timings.some((timing) => timing.capped),
        failures: { attempts: total("attempts"), errors: total("errors"), timeouts: total("timeouts") },
        rounding: Math.max(...timings.map((timing) => timing.rounding ?? 0)),
      });
    }
    return pooled;
  },

  /**
   * @param {Pooled} a
   * @param {Pooled} b
   */
  answers(a, b) {
    let [differ, digestsDiffer] = [true, true];
    for (const first of a.timings) {
      for (const second of b.timings) {
        const rows = first.rows && second.rows && (first.rows[1] < second.rows[0] || second.rows[1] < first.rows[0]);
        const digests = first.digest != null && second.digest != null && first.digest !== second.digest;
        const isConclusive = first.inputs === second.inputs && !(first.checked && second.checked);
        differ &&= rows || (digests && isConclusive);
        digestsDiffer &&= digests;
      }
    }
    return { differ, digestsDiffer };
  },

  /**
   * @param {Pooled} a
   * @param {Pooled} b
   * @param {Method} method
   * @returns {Estimate}
   */
  estimate(a, b, method) {
    const [first, second] = [interval.logs(a.samples), interval.logs(b.samples)];
    const [shown, rounding] = [Math.log(Number(b.ms) / Number(a.ms)), a.rounding + b.rounding];
    if (method === "paired" && a.count === b.count) {
      const part = interval.trim(
        first.map((log, index) => log !== false && typeof second[index] === "number" && second[index] - log),
      );
      const allowance = store.rules.lasting_noise * interval.standardError([part]).error ** 2 * part.degrees;
      if (part.degrees > 0) return { centre: part.centre, shown, parts: [part], allowance, rounding };
    }
    const parts = [interval.trim(first), interval.trim(second)];
    const allowances =
      Number(a.timings.length === 1 || b.timings.length === 1) + parts.filter((part) => part.degrees === 0).length;
    const centre = parts.every((part) => part.count > 0) ? parts[1].centre - parts[0].centre : shown;
    const lone = [a, b].some((side, index) => parts[index].degrees === 0 && !side.timings[0].many);
    return { centre, shown, parts, allowance: allowances * Math.log(store.rules.single_run), rounding, lone };
  },

  /**
   * @param {number} low
   * @param {number} ratio
   * @param {number} high
   * @returns {Row["verdict"]}
   */
  verdictOfTimes(low, ratio, high) {
    const { same, apart } = store.rules;
    if (low >= 1 / same && high <= same) return "same";
    if (low > apart && ratio > same) return "slower";
    return high < 1 / apart && ratio < 1 / same ? "faster" : "inconclusive";
  },

  /**
   * @param {Row} row
   * @param {number} alpha
   */
  judge(row, alpha) {
    const { estimate } = row;
    if (!estimate) return;
    const { low, high } = interval.bounds(estimate, alpha);
    row.ratio = Math.exp(estimate.shown);
    const [verdict, reach] = [pair.verdictOfTimes(low, row.ratio, high), Math.log(high / low) / 2];
    const { widest, wanted, least } = store.rules.samples;
    const isAbsurd = reach - estimate.allowance - estimate.rounding > Math.log(widest);
    const isTooFew = estimate.lone || (isAbsurd && verdict === "inconclusive");
    if (!isTooFew) Object.assign(row, { low, high });
    if (estimate.lone && row.is_metric) row.reason ??= "repeats";
    if (row.reason) return;
    if (isTooFew) {
      const needed = interval.countFor(estimate, Number(row.count), Math.log(wanted), alpha);
      Object.assign(row, { reason: "samples", needed: Math.max(needed, least) });
    } else if (row.flattered?.[verdict === "slower" ? "a" : "b"]) row.reason = "errors";
    else row.verdict = verdict;
  },

  /**
   * @param {string} id
   * @param {Pooled | undefined} a
   * @param {Pooled | undefined} b
   * @param {Method} method
   * @returns {Row}
   */
  row(id, a, b, method) {
    const isRate = (a ?? b)?.metric === "throughput";
    const [first, second] = [a?.ms, b?.ms].map((ms) => (isRate && ms != null ? 1000 / ms : ms));
    /** @type {Row} */
    const row = { id, unit: isRate ? "per_s" : "ms", a: first, b: second, verdict: "inconclusive" };
    if (!a || !b) return { ...row, reason: "missing" };
    row.failures = { a: a.failures, b: b.failures, repeats: a.timings[0].repeats };
    row.flattered = {
      a: a.capped || failures.more(a.failures, b.failures),
      b: b.capped || failures.more(b.failures, a.failures),
    };
    if (a.failed || b.failed) return { ...row, reason: "failed" };
    const [isMeasured, { differ, digestsDiffer }] = [Number(a.ms) > 0 && Number(b.ms) > 0, pair.answers(a, b)];
    return {
      ...row,
      count: Math.min(a.count, b.count),
      digests_differ: digestsDiffer,
      reason: differ ? "answers" : isMeasured ? undefined : "unmeasured",
      estimate: isMeasured ? pair.estimate(a, b, method) : undefined,
    };
  },

  /**
   * @param {string} id
   * @param {Pooled | undefined} a
   * @param {Pooled | undefined} b
   * @param {Method} method
   * @returns {Row}
   */
  metricRow(id, a, b, method) {
    const all = [a, b].flatMap((side) => side?.timings ?? []);
    const [first, second] = [a, b].map((side) =>
      side?.timings.every(({ value }) => value != null) ? pair.median(side.timings.map(({ value }) => Number(value))) : undefined,
    );
    const { unit } = all[0];
    const better = all.every((each) => each.better === all[0].better && each.unit === unit) ? all[0].better : undefined;
    const row = { ...pair.row(id, a, b, method), is_metric: true, unit, better, a: first, b: second };
    if (row.reason !== "missing" && row.reason !== "failed") {
      if (first == null || second == null) row.reason = "unmeasured";
      else if (all.some(({ ms }) => ms == null)) row.reason = "zero";
      else row.reason = all.some(({ bounded }) => bounded) ? "bounded" : undefined;
    }
    return row.reason || !better ? { ...row, estimate: undefined } : row;
  },

  /**
   * A row as it is shown: its ratio is B's figure over A's, whichever is better.
   * @param {Row} row
   * @returns {Row}
   */
  shown(row) {
    if (!row.is_metric && (row.unit === "ms" || row.ratio == null)) return row;
    const ratio = Number(row.a) > 0 && Number(row.b) > 0 ? Number(row.b) / Number(row.a) : undefined;
    const isInverse = !row.is_metric || row.better === "higher";
    const bounds = row.low != null && isInverse && { low: 1 / Number(row.high), high: 1 / row.low };
    return { ...row, ratio, ...bounds };
  },

  /**
   * @param {Side} a
   * @param {Side} b
   * @param {"queries" | "metrics"} kind
   * @param {Method} method
   * @returns {Row[]}
   */
  rows(a, b, kind, method) {
    const [first, second] = [pair.pool(a, kind), pair.pool(b, kind)];
    return [...new Set([...first.keys(), ...second.keys()])].map((id) => ({
      ...(kind === "metrics" ? pair.metricRow : pair.row)(id, first.get(id), second.get(id), method),
      missing_in: !first.has(id) ? a.name : !second.has(id) ? b.name : undefined,
    }));
  },

  /**
   * @param {Row[]} rows
   * @returns {Row}
   */
  geometricMean(rows) {
    const used = rows.filter((row) => !row.reason);
    const left_out = rows.filter((row) => row.reason).map((row) => row.id);
    /** @type {Row} */
    const mean = { id: "geometric mean", unit: "ms", verdict: "inconclusive", left_out };
    if (!used.length) return { ...mean, reason: "unmeasured" };
    /** @param {"a" | "b"} side */
    const of = (side) => Math.exp(interval.sum(used.map((row) => Math.log(Number(row[side])))) / used.length);
    const flattered = { a: used.some((row) => row.flattered?.a), b: used.some((row) => row.flattered?.b) };
    const count = used.reduce((least, row) => Math.min(least, Number(row.count)), Infinity);
    return { ...mean, a: of("a"), b: of("b"), flattered, count, estimate: interval.mean(used.flatMap((row) => row.estimate ?? [])) };
  },

  /**
   * @param {Profile[]} a
   * @param {Profile[]} b
   * @returns {Method}
   */
  method(a, b) {
    if (a.length > 1 && b.length > 1) return "runs";
    const isInterleaved = a.length === b.length && a[0].group != null && a[0].group === b[0].group;
    if (!isInterleaved || a[0].side === b[0].side) return "single";
    return a[0].in_blocks ? "blocks" : "paired";
  },

  /**
   * @param {Side} a
   * @param {Side} b
   * @returns {Pair}
   */
  compare(a, b) {
    const refusals = warnings.refusals(a, b);
    if (refusals.length) return { comparable: false, warnings: refusals, queries: [], metrics: [] };
    const method = pair.method(a.runs, b.runs);
    const [rows, metrics] = [pair.rows(a, b, "queries", method), pair.rows(a, b, "metrics", method)];
    if ((rows.length ? rows : metrics).every((row) => row.missing_in)) {
      const message = format.fill(store.rules.words.nothing_shared, a.name, b.name);
      return { comparable: false, warnings: [{ code: "queries", message }], queries: [], metrics: [] };
    }
    const mean = a.runs[0].identity.phase === "load" ? undefined : pair.geometricMean(rows);
    const alpha = store.rules.alpha / Math.max([...rows, ...metrics].filter((row) => row.estimate).length + (mean ? 1 : 0), 1);
    for (const row of [...rows, ...metrics, ...(mean ? [mean] : [])]) pair.judge(row, alpha);
    const findings = { warnings: warnings.of(a, b, rows), why: why.add(a.runs, b.runs, rows) };
    return { comparable: true, ...findings, queries: rows, metrics, geometric_mean: mean, method };
  },
};
