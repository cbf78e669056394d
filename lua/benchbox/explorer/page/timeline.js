// A cohort's runs as History sees them: lines of one platform, rows of one figure, and what happened in them.
/* global groupBy, format, store, scoreOf, changes */
/* exported timeline */
"use strict";

/** @typedef {"failed" | "unmeasured" | "void"} Gap Why a run has no value. */
/** @typedef {{ name: string, runs: Result[] }} Line Oldest first. */
/**
 * @typedef {object} Tracked A figure that is followed from run to run.
 * @property {string} key In the address; empty for the score.
 * @property {string} name
 * @property {"score" | "metric" | "query"} kind
 * @property {string | undefined} best "lowest" or "highest".
 * @property {(run: Result) => number | Gap} of
 * @property {(value: number) => string} show
 * @property {(value: number) => string} tick
 */
/** @typedef {Omit<Change, "row" | "at" | "before"> & { measure: Tracked, is_worse: boolean, before: Result }} Shift */
/** @typedef {{ run: Result, line: Line, shifts: Shift[], faults: [Tracked, Gap][] }} Finding */

const timeline = {
  /**
   * @param {Result[]} runs Of one cohort, oldest first.
   * @returns {Line[]}
   */
  lines: (runs) => [...groupBy(runs, format.platform)].map(([name, own]) => ({ name, runs: own })),

  /**
   * A lost index moves a platform's runs to another cohort, where no change point would show it.
   * @param {Line} line
   * @returns {{ runs: Result[], before: Result, after: Result }[]} Those in each such cohort, and the first move.
   */
  elsewhere({ name, runs: [{ cohort }] }) {
    if (!cohort.family_id) return [];
    const kin = store.results.filter((run) => run.cohort.family_id === cohort.family_id && format.platform(run) === name).reverse();
    return [...groupBy(kin, (run) => run.cohort)].flatMap(([other, runs]) => {
      if (other === cohort) return [];
      const both = kin.filter((run) => run.cohort === cohort || run.cohort === other);
      const move = both.findIndex((run) => run.cohort !== both[0].cohort);
      return { runs, before: both[move - 1], after: both[move] };
    });
  },

  /**
   * @param {Line} line
   * @param {Tracked[]} measures
   * @returns {number | null} The factor by which the middling query usually moves from one run to the next.
   */
  usualStep({ runs }, measures) {
    const steps = measures.filter(({ kind }) => kind === "query").flatMap((query) => {
      const logs = runs.flatMap((run) => timeline.value(query, run) ?? []).map(Math.log);
      return logs.length < store.viewRules.changes.least_runs ? [] : changes.medianStep(logs);
    });
    return steps.length ? Math.exp(changes.median(steps)) : null;
  },

  /**
   * @param {Result[]} runs Of one cohort.
   * @returns {Tracked[]} The score, then the other metrics, then the queries.
   */
  measures(runs) {
    const { cohort } = runs[0];
    const { label, best, show, tick } = scoreOf(cohort);
    const metrics = groupBy(runs.flatMap((run) => run.metric_values ?? []), format.metricName);
    const ids = [...(store.timelines.get(runs[0].result_id)?.keys() ?? [])];
    const score = cohort.metric === "headline" ? label : label.replace(/^(?!p\d)./, (letter) => letter.toUpperCase());
    return [
      { key: "", name: score, kind: "score", best, show, tick, of: (run) => run.score ?? "void" },
      ...[...metrics]
        .filter(([, [{ name }]]) => name !== cohort.headline_name)
        .map(([key, [metric]]) => timeline.ofMetric(key, metric)),
      ...ids.sort(new Intl.Collator("en", { numeric: true }).compare).map(timeline.ofQuery),
    ];
  },

  /**
   * @param {string} key
   * @param {Metric} metric
   * @returns {Tracked}
   */
  ofMetric: (key, { name, unit, better }) => ({
    key: `metric:${key}`,
    name,
    kind: "metric",
    best: better && (better === "higher" ? "highest" : "lowest"),
    of(run) {
      const own = run.metric_values?.find((metric) => metric.name === name && metric.unit === unit);
      return own?.value == null ? "unmeasured" : run.unranked_reason ? "void" : own.value;
    },
    show: (value) => format.metric(value, unit),
    tick: (value) => format.metric(value, null),
  }),

  /**
   * @param {string} id
   * @returns {Tracked}
   */
  ofQuery: (id) => ({
    key: `query:${id}`,
    name: format.query(id),
    kind: "query",
    best: "lowest",
    of: (run) => store.timelines.get(run.result_id)?.get(id) ?? "unmeasured",
    show: format.ms,
    tick: format.tickMs,
  }),

  /**
   * @param {Tracked} measure
   * @param {Result} run
   */
  value(measure, run) {
    const value = measure.of(run);
    return typeof value === "number" ? value : null;
  },

  /**
   * The runs at which something changed, or newly went wrong.
   * @param {Line} line
   * @param {Tracked[]} measures
   * @returns {Finding[]}
   */
  findings(line, measures) {
    const judged = measures.filter(({ best }) => best);
    const rows = judged.map((measure) => ({
      is_query: measure.kind === "query",
      values: line.runs.map((run) => timeline.value(measure, run)),
    }));
    const found = groupBy(changes.find(rows, store.viewRules.changes), ({ at }) => at);
    const queries = measures.filter(({ kind }) => kind === "query");
    return line.runs.flatMap((run, index) => {
      const shifts = (found.get(index) ?? []).map((change) => ({
        ...change,
        measure: judged[change.row],
        is_worse: change.to > change.from === (judged[change.row].best === "lowest"),
        before: line.runs[change.before],
      }));
      const last = line.runs[index - 1];
      /** @type {[Tracked, Gap][]} */
      const faults = [];
      for (const query of run.unranked_reason ? queries : []) {
        const gap = query.of(run);
        if (typeof gap === "string" && gap !== "void" && (!last || query.of(last) !== gap)) faults.push([query, gap]);
      }
      const isNewlyUnranked = run.unranked_reason && run.unranked_reason !== last?.unranked_reason;
      return shifts.length || faults.length || isNewlyUnranked ? { run, line, shifts, faults } : [];
    });
  },

  /**
   * @param {Result[]} runs
   * @returns {string[]} Those that tell most runs apart come first.
   */
  tagNames(runs) {
    const byName = groupBy(runs.flatMap((run) => Object.entries(run.tag_values ?? {})), ([name]) => name);
    const counts = [...byName].map(([name, tags]) => ({ name, count: new Set(tags.map(([, value]) => value)).size }));
    return counts.sort((a, b) => b.count - a.count).map(({ name }) => name);
  },
};
