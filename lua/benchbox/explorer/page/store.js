// The site's data. It arrives by script tag, since a page opened from disk may not fetch.
/* global html, format */
/* exported store, scoreOf, tagOf */
"use strict";

/**
 * Columns of the read model's `results`, with the last two added here.
 * @typedef {object} Result
 * @property {string} result_id
 * @property {string} cohort_id
 * @property {string} run_id
 * @property {string} started_at
 * @property {string} benchmark_name
 * @property {number} scale_factor
 * @property {string} platform_name
 * @property {string?} platform_version
 * @property {string?} variant
 * @property {string?} interleaved_side
 * @property {string?} side_name What sets it apart from its platform's other runs in one comparison or sweep.
 * @property {string} settings_id
 * @property {string} deployment_class
 * @property {string} locality
 * @property {string?} storage_backing
 * @property {string?} client_cpu_model
 * @property {string?} client_cloud
 * @property {string?} client_region
 * @property {string?} link_status
 * @property {number?} statement_overhead_min_ms
 * @property {number?} statement_overhead_median_ms
 * @property {boolean} custom_probe
 * @property {string} validation
 * @property {string?} unranked_reason
 * @property {string?} storage_medium
 * @property {{ code: string, label: string, message: string }[]} remarks
 * @property {number?} rank
 * @property {number?} geomean_ms
 * @property {number?} throughput_per_s
 * @property {number?} p99_ms
 * @property {number?} headline
 * @property {string?} tags
 * @property {Record<string, string>?} tag_values
 * @property {Metric[]?} metric_values Of the last stage.
 * @property {string} benchmark_id
 * @property {string} test_type
 * @property {string?} interleaved_group
 * @property {{ metric: Cohort["metric"], value?: number }[]?} stage_scores Of the stages before the last.
 * @property {string} outline A digit for each query's time, or "x" where it has none.
 * @property {Cohort} cohort
 * @property {number?} score Its cohort's metric; null unless it is ranked.
 */

/** @typedef {{ name: string, value?: number, unit?: string, better?: string, count?: number, p99?: number }} Metric */

/**
 * @typedef {object} Cohort
 * @property {string} cohort_id
 * @property {string} [family_id] Shared by the parts of a cohort that divided.
 * @property {string} benchmark_id
 * @property {string} benchmark_name
 * @property {number} scale_factor
 * @property {string} test_type
 * @property {number} query_count
 * @property {string} [workload]
 * @property {string} topology
 * @property {string} [storage_backing]
 * @property {keyof typeof METRICS | "headline"} metric
 * @property {string} [headline_name]
 * @property {string} [headline_unit]
 * @property {string} [headline_better]
 */

/**
 * @typedef {object} Figures
 * @property {string} query_id
 * @property {number} succeeded
 * @property {number} failed
 * @property {number} allowed
 * @property {number} timeouts
 * @property {number} [min_ms]
 * @property {number} [median_ms]
 * @property {number} [p90_ms]
 * @property {number} [p99_ms]
 * @property {number} [p999_ms]
 * @property {number} [max_ms]
 * @property {number} [cold_ms]
 * @property {number} [service_median_ms]
 * @property {number} [service_p99_ms]
 * @property {Series} [series] Of a load test with several queries.
 * @property {number} [throughput_per_s]
 * @property {string} [answer]
 */

/**
 * @typedef {object} LoadFacts
 * @property {number} [connections]
 * @property {number} [target_per_s]
 * @property {number} [users]
 * @property {{ event_id: string, at_s?: number, duration_ms?: number, status?: string }[]} events
 * @property {(Figures & LoadFacts & { group_name: string, queries: Figures[] })[]} [groups]
 * @property {boolean} rate_missed
 * @property {boolean} client_bound
 * @property {[fromMs: number, toMs: number, count: number][]} distribution
 * @property {Series} series
 * @property {{ at_s: number, duration_s: number }[]} outages
 * @property {{ at_s: number, duration_s: number }[]} client_pauses
 */

/** @typedef {[atSeconds: number, perSecond: number, failed: number, p50: number | null, p99: number | null][]} Series */
/** @typedef {Figures & LoadFacts} Stage */

/**
 * benchbox.explorer.view_rules.
 * @typedef {object} ViewRules
 * @property {number} least_beyond
 * @property {Record<"alpha" | "least_ratio" | "least_runs" | "least_noise" | "borrowed_runs" | "tried_deviations", number>} changes
 * @property {number[]} shades
 * @property {Record<string, string>} words
 */

/**
 * @typedef {object} Detail
 * @property {Figures[][]} queries For each stage; a serial run has one.
 * @property {Stage[]} stages
 * @property {{ counters?: Counters, waits?: Waits }[]} activity For each stage.
 * @property {Plan[]} plans
 * @property {Sizes} [sizes]
 * @property {{ title: string, source?: string, source_of?: string, status?: string, facts: [string, string][] }[]} sections
 * @property {Metric[][]} metrics
 * @property {string[]} errors
 * @property {Profile} profile
 */

const METRICS = {
  geomean_ms: { label: "geometric mean", best: "lowest", show: format.ms, tick: format.tickMs },
  p99_ms: { label: "p99 latency", best: "lowest", show: format.ms, tick: format.tickMs },
  throughput_per_s: { label: "throughput", best: "highest", show: format.rate, tick: format.count },
};

/**
 * What ranks a cohort, and how it is shown.
 * @param {Cohort} cohort
 */
function scoreOf({ metric, headline_name, headline_unit, headline_better }) {
  if (metric !== "headline") return METRICS[metric];
  return {
    label: String(headline_name),
    best: headline_better === "higher" ? "highest" : "lowest",
    show: (/** @type {number | null | undefined} */ value) => format.metric(value, headline_unit),
    tick: (/** @type {number} */ value) => format.metric(value, null),
  };
}

/**
 * @param {Result} result
 * @param {string} name
 */
const tagOf = ({ tag_values: tags }, name) => (tags && Object.hasOwn(tags, name) ? tags[name] : null);

const store = {
  /** @type {Result[]} Newest first. */
  results: [],
  /** @type {Map<string, Result>} */
  byId: new Map(),
  /** @type {(keyof Result)[]} */
  columns: [],
  /** @type {Rules} */
  rules: /** @type {any} */ (null),
  /** @type {ViewRules} */
  viewRules: /** @type {any} */ (null),
  /** @type {Map<string, Map<string, number | Gap>>} By result, once History has asked. */
  timelines: new Map(),
  /** @type {Map<string, Detail>} */
  details: new Map(),
  build: new URL(/** @type {HTMLScriptElement} */ (document.currentScript).src).search,

  /** @param {string} text JSON. Called by data/index.js. */
  receiveIndex(text) {
    /** @type {{ columns: (keyof Result)[], rows: unknown[][], cohorts: Cohort[], rules: Rules, view_rules: ViewRules }} */
    const { columns, rows, cohorts, rules, view_rules } = JSON.parse(text);
    const cohortById = new Map(cohorts.map((cohort) => [cohort.cohort_id, cohort]));
    Object.assign(store, { columns, rules, viewRules: view_rules });
    for (const row of rows) {
      const result = /** @type {any} */ ({});
      columns.forEach((column, position) => (result[column] = row[position]));
      result.cohort = cohortById.get(result.cohort_id);
      result.score = result.rank == null ? null : result[result.cohort.metric];
      store.results.push(result);
      store.byId.set(result.result_id, result);
    }
  },

  /** @param {string} text JSON. Called by a result's own file. */
  receiveDetail(text) {
    const detail = JSON.parse(text);
    store.details.set(detail.result_id, detail);
  },

  /** @param {string} text JSON. Called by data/history.js. */
  receiveHistory(text) {
    for (const { result_id, queries } of JSON.parse(text)) store.timelines.set(result_id, new Map(queries));
  },

  /** @param {string} id From a link, which may be older than the site. */
  find(id) {
    const result = store.byId.get(id);
    if (!result) throw new Error(`This site has no result “${id}”. It may have been left out of a later build.`);
    return result;
  },

  /**
   * Loads a file of data/, unless what it brings is there already.
   * @template T
   * @param {string} name
   * @param {() => T | undefined} brought
   */
  async load(name, brought) {
    if (!brought()) {
      await new Promise((settle) => {
        document.head.append(html("script", { src: `data/${name}.js${store.build}`, load: settle, error: settle }));
      });
    }
    const value = brought();
    if (!value) throw new Error(`The file data/${name}.js did not load. Reload the page, or build the site again.`);
    return value;
  },

  /**
   * @param {Result} result
   * @returns {Promise<Detail>}
   */
  detail: ({ result_id: id }) => store.load(id, () => store.details.get(id)),

  /** @returns {Promise<unknown>} */
  loadTimelines: () => store.load("history", () => store.timelines.size),
};
