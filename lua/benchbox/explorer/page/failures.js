// benchbox.compare.failures, in JavaScript. A spec under node holds the two to the same verdicts.
/* global format, store */
/* exported failures */
"use strict";

/** @typedef {{ attempts: number, errors: number, timeouts: number }} Failures */

const failures = {
  /**
   * @param {Failures} own
   * @param {Failures} other
   */
  more: (own, other) =>
    other.attempts > 0 &&
    /** @type {const} */ (["errors", "timeouts"]).some((kind) => {
      const excess = own[kind] / own.attempts - other[kind] / other.attempts;
      const shared = (own[kind] + other[kind]) / (own.attempts + other.attempts);
      const deviation = Math.sqrt(shared * (1 - shared) * (1 / own.attempts + 1 / other.attempts));
      const rule = store.rules.errors;
      return own[kind] > 0 && (other[kind] === 0 || excess >= rule.excess || excess > rule.deviations * deviation);
    }),

  /** @param {Failures} own */
  describe({ attempts, errors, timeouts }) {
    const { error_rate, timed_out } = store.rules.words;
    const percent = format.fixed((100 * errors) / Math.max(attempts, 1), 1);
    return format.fill(error_rate, errors, attempts, percent, timeouts > 0 ? format.fill(timed_out, timeouts) : "");
  },
};
