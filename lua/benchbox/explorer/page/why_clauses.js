// benchbox.compare.why_clauses, in JavaScript. A spec under node holds the two to the same words.
/* global format, store */
/* exported whyClauses */
"use strict";

/**
 * @typedef {object} WhyMeasure
 * @property {string} name
 * @property {string} code
 * @property {"count" | "bytes" | "ms"} unit
 * @property {string} words
 * @property {string} [plan_words]
 * @property {number} least
 * @property {string[]} [joins]
 * @property {number} [noise]
 * @property {boolean} [sampled]
 * @property {boolean} [exact]
 * @property {number} [share_of_time]
 * @property {number} [share]
 * @property {string} [of]
 */

/**
 * benchbox.compare.why_rules.
 * @typedef {object} WhyRules
 * @property {number} factor
 * @property {number} exact_factor
 * @property {number} noise_seconds
 * @property {number} least_sightings
 * @property {number} most_named
 * @property {Record<"factor" | "apart", number>} estimate
 * @property {Record<"least_ms" | "share_of_time", number>} link
 * @property {Record<"least_rows" | "least_bytes", number>} tables
 * @property {string[]} codes
 * @property {WhyMeasure[]} measures
 * @property {Record<string, string>} words
 */

/** @typedef {{ operator: string, table?: string, index?: string }} PlanStep */
/** @typedef {{ step: PlanStep, expected: number, actual: number, factor: number }} Misjudgement */
/** @typedef {Record<string, number | undefined>} Counted */
/** @typedef {{ id: string, steps: PlanStep[], figures: Counted, spill?: string, estimate?: Misjudgement }} PlanFacts */
/** @typedef {{ table: string, rows?: number, bytes?: number, indexes?: string[] }} TableFacts */
/** @typedef {{ key: string, code: string, joins?: string[], text: string }} Clause */

/**
 * @typedef {object} StageFacts
 * @property {Counted} figures
 * @property {Record<string, string>} events
 * @property {number} requests
 * @property {number} queries
 * @property {boolean} [grouped]
 * @property {number} seconds
 * @property {number} [ms]
 * @property {number} [sample_ms]
 * @property {boolean} [counted]
 */

/** @typedef {{ platform: string, explained?: boolean, of_shard?: boolean, plans: PlanFacts[], stages: StageFacts[], tables: TableFacts[] }} Facts */

const whyClauses = {
  /**
   * @param {string} key Of the rules' words.
   * @param {...unknown} values
   */
  say: (key, ...values) => format.fill(store.rules.why.words[key], ...values),

  /**
   * @param {string} code
   * @param {string} text
   * @returns {Clause}
   */
  clause: (code, text, key = text) => ({ key, code, text }),

  /**
   * @param {string} name
   * @param {number | undefined} a
   * @param {number | undefined} b
   * @param {number} least
   * @returns {string | undefined} The key of the change, if it is one.
   */
  change(name, a, b, least, factor = store.rules.why.factor) {
    if (a == null || b == null || a === b) return undefined;
    const differ = Math.max(a, b) >= Math.min(a, b) * factor && Math.abs(a - b) >= least;
    return differ ? `${name} ${b > a ? "up" : "down"}` : undefined;
  },

  /** @param {PlanStep} step */
  nameOf: ({ operator, table }) => (table == null ? operator : whyClauses.say("on", operator, table)),

  /**
   * What is left when each of `others` has cancelled one.
   * @template T
   * @param {T[]} list
   * @param {T[]} others
   * @param {(item: T) => string} identify
   */
  without(list, others, identify) {
    const unused = others.map(identify);
    return list.filter((item) => {
      const place = unused.indexOf(identify(item));
      if (place >= 0) unused.splice(place, 1);
      return place < 0;
    });
  },

  /**
   * @param {PlanStep[]} a
   * @param {PlanStep[]} b
   */
  changedSteps(a, b) {
    const [{ say, without, nameOf }, most] = [whyClauses, store.rules.why.most_named];
    /** @param {PlanStep} step */
    const identify = ({ operator, table, index }) => [operator, table, index].join("\n");
    /** @param {PlanStep[]} steps */
    const namesOf = (steps) => [...new Set(steps.map(nameOf))].slice(0, most).join(", ");
    const [added, unpaired, texts] = [without(b, a, identify), /** @type {PlanStep[]} */ ([]), /** @type {string[]} */ ([])];
    for (const old of without(a, b, identify)) {
      const place = old.table == null ? -1 : added.findIndex(({ table }) => (table ?? "") === old.table);
      if (place < 0) {
        unpaired.push(old);
        continue;
      }
      const [newer] = added.splice(place, 1);
      /** @param {PlanStep} step */
      const shown = ({ operator, index }) =>
        old.operator === newer.operator && index != null ? say("using", operator, index) : operator;
      const text = say("scan", shown(old), old.table, shown(newer));
      if (texts.length < most && !texts.includes(text)) texts.push(text);
    }
    if (unpaired.length && added.length) texts.push(say("replaced", namesOf(unpaired), namesOf(added)));
    else if (unpaired.length) texts.push(say("gone", namesOf(unpaired)));
    else if (added.length) texts.push(say("added", namesOf(added)));
    return !texts.length && a.map(identify).join("\n") !== b.map(identify).join("\n") ? [say("reordered")] : texts;
  },

  /**
   * @param {PlanFacts} a
   * @param {PlanFacts} b
   */
  ofShape(a, b) {
    const [{ say, clause }, { estimate: rule }] = [whyClauses, store.rules.why];
    const found = whyClauses.changedSteps(a.steps, b.steps).map((text) => clause("plan", text));
    if ((a.spill == null) !== (b.spill == null) && a.figures.rows != null && b.figures.rows != null) {
      found.push(clause("spill", b.spill == null ? say("unspilled", a.spill) : say("spilled", b.spill)));
    }
    if (!a.estimate || !b.estimate) return found;
    const isNow = b.estimate.factor > a.estimate.factor;
    const [worse, better] = isNow ? [b.estimate, a.estimate] : [a.estimate, b.estimate];
    if (worse.factor >= rule.factor && worse.factor >= better.factor * rule.apart) {
      const form = isNow ? "misjudged" : "misjudged_before";
      const text = say(form, format.plural(worse.expected, "row"), whyClauses.nameOf(worse.step), format.count(worse.actual));
      found.push(clause("plan", text, form));
    }
    return found;
  },

  /**
   * @param {WhyMeasure} measure
   * @param {number} gap
   * @param {StageFacts} stage
   */
  standsOut({ sampled, noise = 0 }, gap, { requests, seconds, sample_ms = Infinity }) {
    const { least_sightings, noise_seconds } = store.rules.why;
    return gap * requests >= (sampled ? least_sightings * sample_ms : noise * Math.max(seconds / noise_seconds, 1));
  },

  /**
   * @param {PlanFacts | StageFacts} a
   * @param {PlanFacts | StageFacts} b
   * @param {number} gapMs
   * @param {boolean} [ofStages]
   * @returns {Clause[]}
   */
  ofFigures: (a, b, gapMs, ofStages) =>
    store.rules.why.measures.flatMap((measure) => {
      const { name, code, joins, unit, share_of_time = 0, share = 0, of = "" } = measure;
      const [first, second] = [a.figures[name], b.figures[name]];
      const greater = (first ?? 0) > (second ?? 0) ? a : b;
      const least = Math.max(measure.least, gapMs * share_of_time, (greater.figures[of] ?? 0) * share);
      const factor = measure.exact && !ofStages ? store.rules.why.exact_factor : undefined;
      const key = whyClauses.change(name, first, second, least, factor);
      if (!key) return [];
      const form = (!ofStages && measure.plan_words) || measure.words;
      const text = format.fill(form, format[unit](first), format[unit](second));
      if (!ofStages) return { key, code, joins, text };
      const stage = /** @type {StageFacts} */ (greater);
      if (!whyClauses.standsOut(measure, Math.abs(Number(first) - Number(second)), stage)) return [];
      const [each, event] = [whyClauses.say(measure.sampled ? "all_sessions" : "per_request", text), stage.events[name]];
      return { key, code, joins, text: event == null ? each : whyClauses.say("mostly", each, event) };
    }),

  /**
   * @param {TableFacts} a
   * @param {TableFacts} b
   * @param {boolean} withSize
   */
  ofTable(a, b, withSize) {
    const [{ say, clause, change, without }, { tables: rule }] = [whyClauses, store.rules.why];
    /**
     * @param {string} form
     * @param {string[]} [own]
     * @param {string[]} [others]
     */
    const ofIndexes = (form, own, others) =>
      own && others ? without(own, others, String).map((columns) => clause("plan", say(form, a.table, columns))) : [];
    const found = [...ofIndexes("index_gone", a.indexes, b.indexes), ...ofIndexes("index_added", b.indexes, a.indexes)];
    if (!withSize) return found;
    const rows = change(`rows of ${a.table}`, a.rows, b.rows, rule.least_rows);
    const bytes = change(`bytes of ${a.table}`, a.bytes, b.bytes, rule.least_bytes);
    if (rows) found.push(clause("rows", say("table_rows", a.table, format.count(a.rows), format.count(b.rows)), rows));
    else if (bytes) found.push(clause("io", say("table_bytes", a.table, format.bytes(a.bytes), format.bytes(b.bytes)), bytes));
    return found;
  },

  /**
   * @param {Floor | undefined} a
   * @param {Floor | undefined} b
   * @param {number} gapMs
   */
  ofLink(a, b, gapMs) {
    if (!a || !b || a.probe !== b.probe || (a.min_ms <= b.median_ms && b.min_ms <= a.median_ms)) return [];
    const { least_ms, share_of_time } = store.rules.why.link;
    const key = whyClauses.change("link", a.min_ms, b.min_ms, Math.max(least_ms, gapMs * share_of_time));
    return key ? [whyClauses.clause("link", whyClauses.say("link", format.ms(a.min_ms), format.ms(b.min_ms)), key)] : [];
  },
};
