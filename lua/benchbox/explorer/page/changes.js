// Finds the runs at which a figure changed by more than the noise between runs.
/* global interval */
/* exported changes */
"use strict";

/**
 * @typedef {object} Change
 * @property {number} row
 * @property {number} at The first run at the new level.
 * @property {number} before The last run at the old level.
 * @property {number} from The old level: a geometric mean of runs.
 * @property {number} to
 * @property {number} runs How many kept the new level.
 * @property {boolean} is_current It lasts to the row's last run.
 */
/** @typedef {{ start: number, count: number, mean: number, squares: number }} Level Runs that share a mean logarithm. */

const changes = {
  /** @param {number[]} values */
  median(values) {
    const order = Float64Array.from(values).sort();
    return (order[(order.length - 1) >> 1] + order[order.length >> 1]) / 2;
  },

  /** @param {number[]} logs */
  medianStep: (logs) => changes.median(logs.slice(1).map((log, index) => Math.abs(log - logs[index]))),

  /**
   * From the steps between neighbours, of which a change spoils only one or two.
   * @param {number[]} logs
   */
  roughNoise(logs) {
    const MEDIAN_STEP = 0.954; // Of a normal variable, in deviations.
    return changes.medianStep(logs) / MEDIAN_STEP;
  },

  /**
   * Cuts the runs wherever there may be a change: at each jump, and then wherever the mean shifts most.
   * @param {number[]} logs
   * @param {number} least The gap, for single runs, that is worth a cut.
   * @returns {Level[]}
   */
  cut(logs, least) {
    const sums = [0];
    for (const log of logs) sums.push(sums[sums.length - 1] + log);
    const meanOf = (/** @type {number} */ start, /** @type {number} */ end) => (sums[end] - sums[start]) / (end - start);
    const jumps = [...logs.keys()].filter((at) => at === 0 || Math.abs(logs[at] - logs[at - 1]) > least * Math.SQRT2);
    const open = jumps.map((start, index) => [start, jumps[index + 1] ?? logs.length]);
    const levels = [];
    for (const [start, end] of open) {
      let [best, widest] = [0, least];
      for (let at = start + 1; at < end; at++) {
        const gap = Math.abs(meanOf(start, at) - meanOf(at, end)) / Math.sqrt(1 / (at - start) + 1 / (end - at));
        if (gap > widest) [best, widest] = [at, gap];
      }
      if (best) {
        open.push([start, best], [best, end]);
        continue;
      }
      const mean = meanOf(start, end);
      const squares = interval.sum(logs.slice(start, end).map((log) => (log - mean) ** 2));
      levels.push({ start, count: end - start, mean, squares });
    }
    return levels.sort((a, b) => a.start - b.start);
  },

  /**
   * Takes back the weakest cut, again and again, until each that is left passes its test.
   * @param {Level[]} levels
   * @param {(levels: Level[]) => number} limitOf The gap that single runs need.
   * @param {number} least The gap that any need.
   */
  prune(levels, limitOf, least) {
    while (levels.length > 1) {
      const limit = limitOf(levels);
      let [weakest, lowest] = [0, Infinity];
      for (let index = 1; index < levels.length; index++) {
        const [a, b] = [levels[index - 1], levels[index]];
        const gap = Math.abs(a.mean - b.mean);
        const strength = gap / Math.sqrt(1 / a.count + 1 / b.count);
        if ((strength < limit || gap < least) && strength < lowest) [weakest, lowest] = [index, strength];
      }
      if (!weakest) break;
      const [a, b] = [levels[weakest - 1], levels[weakest]];
      const count = a.count + b.count;
      const squares = a.squares + b.squares + ((a.mean - b.mean) ** 2 * a.count * b.count) / count;
      levels.splice(weakest - 1, 2, { start: a.start, count, mean: (a.mean * a.count + b.mean * b.count) / count, squares });
    }
    return levels;
  },

  /**
   * The end of a single odd run is no change of its own; what follows is held against what came before.
   * @param {Level[]} levels
   * @param {(a: Level, b: Level) => boolean} differ
   */
  *steps(levels, differ) {
    let usual = levels[0];
    for (let index = 1; index < levels.length; index++) {
      const [level, next] = [levels[index], levels[index + 1]];
      if (differ(usual, level)) yield { usual, level };
      const isOdd = level.count === 1 && next && (level.mean - usual.mean) * (level.mean - next.mean) > 0;
      if (!isOdd) usual = level;
    }
  },

  /**
   * @param {{ values: (number | null)[], is_query: boolean }[]} rows A value for each run, oldest first.
   * @param {ViewRules["changes"]} rules
   * @returns {Change[]}
   */
  find(rows, rules) {
    const usable = rows.flatMap(({ values, is_query }, row) => {
      const places = [...values.keys()].filter((place) => Number(values[place]) > 0);
      const logs = places.map((place) => Math.log(Number(values[place])));
      return logs.length < rules.least_runs ? [] : { row, is_query, places, logs, noise: changes.roughNoise(logs) };
    });
    const noises = usable.filter(({ is_query }) => is_query).map(({ noise }) => noise);
    const shared = noises.length ? changes.median(noises) : 0;
    // Each run of each row may begin a lasting change, or be an odd one.
    const alpha = rules.alpha / (2 * interval.sum(usable.map(({ logs }) => logs.length)));
    const least = Math.log(rules.least_ratio);
    /** @type {number[]} */
    const criticals = [];

    return usable.flatMap(({ row, is_query, places, logs, noise }) => {
      const borrowed = is_query ? Math.min(rules.borrowed_runs, noises.length - 1) : 0;
      /** @param {Level[]} levels */
      function limitOf(levels) {
        const [own, squares] = [logs.length - levels.length, interval.sum(levels.map((level) => level.squares))];
        const degrees = own + borrowed;
        if (degrees === 0) return Number.MAX_VALUE;
        // The other queries can show that this one's quiet was luck, but never that its noise is less than it seems.
        const variance = Math.max(own && squares / own, (squares + borrowed * shared ** 2) / degrees);
        criticals[degrees] ??= interval.criticalT(alpha, degrees);
        return criticals[degrees] * Math.max(Math.sqrt(variance), rules.least_noise);
      }
      const rough = Math.max(noise, borrowed && shared, rules.least_noise);
      const levels = changes.prune(changes.cut(logs, rules.tried_deviations * rough), limitOf, least);
      const limit = limitOf(levels);
      /** @type {(a: Level, b: Level) => boolean} */
      const differ = (a, b) => Math.abs(a.mean - b.mean) >= Math.max(least, limit * Math.sqrt(1 / a.count + 1 / b.count));
      return [...changes.steps(levels, differ)].map(({ usual, level }) => ({
        row,
        at: places[level.start],
        before: places[usual.start + usual.count - 1],
        from: Math.exp(usual.mean),
        to: Math.exp(level.mean),
        runs: level.count,
        is_current: level.start + level.count === logs.length,
      }));
    });
  },
};
