// benchbox.compare.warnings, in JavaScript. A spec under node holds the two to the same warnings.
/* global format, store, failures */
/* exported warnings */
"use strict";

/** @typedef {{ code: string, message: string }} Warning */
/** @typedef {{ min_ms: number, median_ms: number, probe: string }} Floor */
/** @typedef {{ code: string, trait: string, title: string, one_platform?: boolean, absent?: string, has_grown?: boolean }} Difference */

/**
 * @param {string} key Of the rules' words.
 * @param {...unknown} values
 */
const say = (key, ...values) => format.fill(store.rules.words[key], ...values);

const warnings = {
  /** @param {string[]} names */
  list(names, separator = ", ") {
    const most = store.rules.most_named;
    const shown = names.slice(0, most).join(separator);
    return names.length > most ? say("more", shown, names.length - most) : shown;
  },

  /**
   * @param {Side} a
   * @param {Side} b
   * @returns {Warning[]}
   */
  refusals: (a, b) =>
    store.rules.refusals.flatMap(({ code, title }) => {
      const wanted = a.runs[0].identity[code];
      const [within, across] = [a, b].map((side) =>
        side.runs.map((run) => run.identity[code]).findLast((value) => value !== wanted),
      );
      if (within != null) return [{ code, message: say("refused_within", title, a.name, wanted, within) }];
      return across == null ? [] : [{ code, message: say("refused_across", title, wanted, a.name, across, b.name) }];
    }),

  /**
   * @param {Difference} rule
   * @param {Profile} a
   * @param {Profile} b
   */
  differences(rule, a, b) {
    if (rule.one_platform && a.platform !== b.platform) return [];
    const [first, second] = [a, b].map((run) => new Map(Object.entries(run.traits[rule.trait])));
    return [...new Set([...first.keys(), ...second.keys()])]
      .flatMap((name) => {
        const [from, to] = [first.get(name) ?? rule.absent, second.get(name) ?? rule.absent];
        const [old, newer] = (b.is_first_release ? [second, first] : [first, second]).map((trait) => trait.get(name));
        const isHidden = /^(as written|[a-z]+_[0-9a-f]{12})$/.test(newer ?? "");
        if (rule.has_grown && a.is_first_release !== b.is_first_release && (old == null || isHidden)) return [];
        return from != null && to != null && from !== to ? [`${name} ${from} against ${to}`] : [];
      })
      .sort();
  },

  /** @param {Side} side */
  mixedMessage({ name, runs }) {
    const [first] = runs;
    for (const run of runs) {
      const isOtherSide = run.group != null && run.group === first.group && run.side !== first.side;
      const found = [
        run.title === first.title ? [] : [`${first.title} against ${run.title}`],
        isOtherSide ? [say("both_sides")] : [],
        run.queries.length === first.queries.length ? [] : [say("some_lack")],
        ...store.rules.differences.map((rule) => warnings.differences(rule, first, run)),
      ].find((each) => each.length > 0);
      if (found) return say("mixed", name, warnings.list(found, "; "));
    }
    return null;
  },

  /**
   * @param {Side} side
   * @returns {Floor | undefined}
   */
  floorOf: (side) => side.runs.flatMap((run) => run.floor ?? []).sort((a, b) => a.min_ms - b.min_ms)[0],

  /**
   * @param {Floor} first
   * @param {Floor} second
   * @param {number} fastestMs
   */
  floorsDiffer(first, second, fastestMs) {
    const [lesser, greater] = first.min_ms > second.min_ms ? [second, first] : [first, second];
    const [gap, rule] = [greater.min_ms - lesser.min_ms, store.rules.floor];
    if (greater.min_ms < lesser.min_ms * rule.factor || greater.min_ms <= lesser.median_ms) return false;
    const isNotable = gap >= rule.small_gap_ms || greater.min_ms >= lesser.min_ms * rule.small_factor;
    return gap >= rule.gap_ms || (gap >= fastestMs * rule.share && isNotable);
  },

  /**
   * @param {Side} a
   * @param {Side} b
   * @param {Row[]} rows
   */
  floorMessage(a, b, rows) {
    const [first, second] = [a, b].map(warnings.floorOf);
    if (!first || !second) return null;
    if (first.probe !== second.probe) return say("probes");
    const [gap, within] = [Math.abs(first.min_ms - second.min_ms), /** @type {string[]} */ ([])];
    let fastestMs = Infinity;
    for (const row of rows) {
      if (row.a == null || row.b == null || row.unit !== "ms") continue;
      fastestMs = Math.min(fastestMs, row.a, row.b);
      if (Math.abs(row.a - row.b) <= gap) within.push(row.id);
    }
    if (!warnings.floorsDiffer(first, second, fastestMs)) return null;
    const named = within.length ? say("within_floors", within.join(", ")) : "";
    return say("floors", format.ms(first.min_ms), a.name, format.ms(second.min_ms), b.name, named);
  },

  /**
   * @param {Side} a
   * @param {Side} b
   */
  labelMessage(a, b) {
    const [first, second] = [a.runs[0].locality, b.runs[0].locality];
    if (first.label === second.label && !first.flagged && !second.flagged) return null;
    const places = [a, b].map((side) => {
      const floor = warnings.floorOf(side);
      return `${side.name}: ${side.runs[0].locality.label}${floor ? say("with_floor", format.ms(floor.min_ms)) : ""}.`;
    });
    return say("round_trips", ...places);
  },

  /**
   * @param {Side} a
   * @param {Side} b
   * @param {Row[]} rows
   */
  errorsMessage(a, b, rows) {
    const found = rows.flatMap(({ id, failures: both }) =>
      !both || both.repeats || both.a.errors + both.b.errors === 0
        ? []
        : say("error_rates", id, failures.describe(both.a), a.name, failures.describe(both.b), b.name),
    );
    return found.length > 0 && say("errors", warnings.list(found, "; "));
  },

  /**
   * @param {Side} a
   * @param {Side} b
   * @param {Row[]} rows
   */
  of(a, b, rows) {
    /** @type {Warning[]} */
    const found = [];
    /**
     * @param {string} code
     * @param {string | null | false} message
     */
    function warn(code, message) {
      if (message && !found.some((each) => each.message === message)) found.push({ code, message });
    }
    /**
     * @param {string} code
     * @param {string} template
     * @param {(row: Row) => unknown} applies
     */
    function nameRows(code, template, applies) {
      const ids = rows.filter(applies).map((row) => row.id);
      warn(code, ids.length > 0 && format.fill(template, warnings.list(ids)));
    }

    const { failed, answers, digests } = store.rules.words;
    for (const { name } of [a, b]) nameRows("queries", say("lacks", name, "%s"), (row) => row.missing_in === name);
    nameRows("failed", failed, (row) => row.reason === "failed");
    warn("errors", warnings.errorsMessage(a, b, rows));
    nameRows("answers", answers, (row) => row.reason === "answers");
    nameRows("digests", digests, (row) => row.digests_differ && row.reason !== "answers");
    for (const rule of store.rules.differences) {
      const differing = warnings.differences(rule, a.runs[0], b.runs[0]);
      warn(rule.code, differing.length > 0 && `${rule.title}: ${warnings.list(differing, "; ")}.`);
    }
    warn("locality", warnings.labelMessage(a, b));
    warn("locality", warnings.floorMessage(a, b, rows));
    for (const side of [a, b]) {
      warn("mixed", warnings.mixedMessage(side));
      for (const { code, message } of side.runs.flatMap((run) => run.cautions)) warn(code, `${side.name} ${message}`);
    }
    return found;
  },
};
