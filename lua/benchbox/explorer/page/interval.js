// benchbox.compare.interval, in JavaScript. A browser spec holds the two to the same figures.
/* global store */
/* exported interval */
"use strict";

/** @typedef {(number | false)[]} Samples */
/** @typedef {{ count: number, centre: number, degrees: number, terms: number[], values: Samples }} Trimmed */
/** @typedef {"centre" | "shown" | "allowance" | "rounding"} EstimateFigure */
/** @typedef {Record<EstimateFigure, number> & { parts: Pick<Trimmed, "degrees" | "terms" | "values">[], lone?: boolean }} Estimate */

const MOST_DEGREES = 200;
const ASSUMED_DEVIATION = 0.1;
const MOST_NEEDED = 1e6;
const LEAST_RANKED = 3;

const interval = {
  /** @param {number[]} values */
  sum: (values) => values.reduce((total, value) => total + value, 0),

  /**
   * @param {Samples} values
   * @returns {number[]} Those that are present, least first.
   */
  sorted: (values) => values.filter((value) => value !== false).sort((a, b) => a - b),

  /** @param {Samples} values */
  logs: (values) => values.map((value) => value !== false && value > 0 && Math.log(value)),

  /**
   * @param {Samples} values
   * @returns {Trimmed}
   */
  trim(values) {
    const order = interval.sorted(values);
    const count = order.length;
    const cut = Math.floor(count * store.rules.trim + 1e-9);
    const [kept, least, most] = [count - 2 * cut, order[cut], order[count - cut - 1]];
    const sum = interval.sum(order.slice(cut, count - cut));
    if (kept < 2) return { count, centre: sum, degrees: 0, terms: [], values };
    const [clampedMean, scale] = [(sum + cut * (least + most)) / count, Math.sqrt(kept * (kept - 1))];
    const terms = values.map((value) =>
      value === false ? 0 : (Math.min(Math.max(value, least), most) - clampedMean) / scale,
    );
    return { count, centre: sum / kept, degrees: kept - 1, terms, values };
  },

  /**
   * @param {number} angle
   * @param {number} degrees
   */
  centralMass(angle, degrees) {
    const [cosine, isOdd] = [Math.cos(angle), degrees % 2 === 1];
    let [term, sum] = [isOdd ? cosine : 1, 0];
    for (let power = degrees % 2; power <= degrees - 2; power += 2) {
      sum += term;
      term = (term * cosine * cosine * (power + 1)) / (power + 2);
    }
    return isOdd ? ((angle + Math.sin(angle) * sum) * 2) / Math.PI : Math.sin(angle) * sum;
  },

  /**
   * @param {number} alpha
   * @param {number} degrees
   */
  criticalT(alpha, degrees) {
    const whole = Math.floor(Math.min(Math.max(degrees + 1e-9, 1), MOST_DEGREES));
    let [low, high] = [0, Math.PI / 2];
    for (let step = 0; step < 50; step++) {
      const middle = (low + high) / 2;
      if (interval.centralMass(middle, whole) < 1 - alpha) low = middle;
      else high = middle;
    }
    return Math.sqrt(whole) * Math.tan(high);
  },

  /** @param {Estimate["parts"]} parts */
  standardError(parts) {
    let [variance, weights] = [0, 0];
    for (const { terms, degrees } of parts) {
      const own = interval.sum(terms.map((term) => term * term));
      variance += own;
      weights += (own * own) / Math.max(degrees, 1);
    }
    return { error: Math.sqrt(variance), degrees: weights > 0 ? (variance * variance) / weights : 1 };
  },

  /**
   * @param {Estimate["parts"]} parts
   * @param {number} alpha
   */
  rankBounds(parts, alpha) {
    const orders = parts.map((part) => interval.sorted(part.values));
    const count = Math.min(...orders.map((order) => order.length));
    if (count < LEAST_RANKED) return [-Infinity, Infinity];
    const [a, b] = [[0], ...orders].slice(-2).map((order) => ({ least: order[0], most: order[order.length - 1] }));
    let chance = 2;
    for (let index = 1; index <= count; index++) chance *= parts.length > 1 ? index / (count + index) : 0.5;
    const spread = Math.max(a.most - a.least, b.most - b.least);
    const margin = spread * Math.max((chance / alpha) ** (1 / (parts.length * (count - 1))) - 1, 0);
    return [b.least - a.most - margin, b.most - a.least + margin];
  },

  /**
   * @param {Estimate} estimate
   * @param {number} alpha
   */
  bounds({ centre, shown, parts, allowance, rounding }, alpha) {
    const { error, degrees } = interval.standardError(parts);
    const [reach, fixed] = [interval.criticalT(alpha, degrees) * error, allowance + rounding];
    let [low, high] = [centre - reach, centre + reach];
    const [rankLow, rankHigh] = interval.rankBounds(parts, alpha);
    const plain = Math.log(store.rules.same) + store.rules.plain_allowances * allowance + rounding;
    if (Math.max(rankLow, -rankHigh) > plain) {
      [low, high] = [Math.max(low, rankLow), Math.min(high, rankHigh)];
    }
    return { low: Math.exp(Math.min(low, shown) - fixed), high: Math.exp(Math.max(high, shown) + fixed) };
  },

  /**
   * @param {Estimate} estimate
   * @param {number} count
   * @param {number} reach
   * @param {number} alpha
   */
  countFor({ parts }, count, reach, alpha) {
    const [present, { error, degrees }] = [Math.max(count, 1), interval.standardError(parts)];
    const noise = present === 1 ? ASSUMED_DEVIATION : error;
    let [needed, growth] = [present, 1];
    do {
      needed = Math.ceil(needed * 1.2);
      growth = needed / present;
    } while ((interval.criticalT(alpha, degrees * growth) * noise) / Math.sqrt(growth) > reach && needed <= MOST_NEEDED);
    const step = 10 ** Math.max(String(needed).length - 2, 0);
    return Math.ceil(needed / step) * step;
  },

  /**
   * @param {Estimate[]} estimates
   * @param {number} index
   * @returns {Samples}
   */
  meanValues: (estimates, index) =>
    (estimates[0].parts[index]?.values ?? []).map((_, place) => {
      const values = estimates.map(({ parts }) => parts.length === estimates[0].parts.length && parts[index].values[place]);
      return values.every((value) => typeof value === "number") && interval.sum(values) / estimates.length;
    }),

  /** @param {Estimate[]} estimates */
  mean(estimates) {
    /** @type {Estimate} */
    const mean = { centre: 0, shown: 0, allowance: 0, rounding: 0, parts: [] };
    for (const estimate of estimates) {
      for (const name of /** @type {const} */ (["centre", "shown", "allowance", "rounding"])) {
        mean[name] += estimate[name] / estimates.length;
      }
      mean.lone ||= estimate.lone;
      estimate.parts.forEach((part, index) => {
        const sum = (mean.parts[index] ??= { degrees: MOST_DEGREES, terms: [], values: interval.meanValues(estimates, index) });
        if (part.degrees > 0) sum.degrees = Math.min(sum.degrees, part.degrees);
        part.terms.forEach((term, place) => (sum.terms[place] = (sum.terms[place] ?? 0) + term / estimates.length));
      });
    }
    return mean;
  },
};
