// benchbox.compare.why, in JavaScript. A spec under node holds the two to the same words.
/* global groupBy, store, warnings, whyClauses */
/* exported why */
"use strict";

/** @typedef {{ code: string, message: string }} Why */
/** @typedef {{ stage: number, query?: string, gapMs?: number, whole?: boolean }} Subject One query of a stage, or all of them. */

const why = {
  /**
   * @param {Facts} facts
   * @param {string} [query] None stands for the only one.
   */
  planOf({ plans, stages }, query) {
    if (query != null) return plans.findLast(({ id }) => id === query);
    return plans.length === 1 && stages[0].queries === 1 ? plans[0] : undefined;
  },

  /**
   * @param {Facts} a
   * @param {Facts} b
   * @param {boolean} isLoad
   * @param {PlanFacts[]} [plans] If given, only their tables count.
   */
  ofTables(a, b, isLoad, plans) {
    const used = new Set(plans?.flatMap(({ steps }) => steps.map(({ table }) => table)));
    const withSize = !isLoad || plans?.[0].figures.rows != null;
    const found = a.tables.map((own) => {
      const other = b.tables.findLast(({ table }) => table === own.table);
      return other && (!plans || used.has(own.table)) ? whyClauses.ofTable(own, other, withSize) : [];
    });
    return found.filter((clauses) => clauses.length).slice(0, store.rules.why.most_named).flat();
  },

  /**
   * @param {Profile} a
   * @param {Profile} b
   * @param {Subject} subject
   * @returns {{ found: Clause[], compared: string[] }} The second has the kinds of evidence that both have.
   */
  differences(a, b, { stage, query, gapMs, whole }) {
    const [found, compared] = [/** @type {Clause[]} */ ([]), /** @type {string[]} */ ([])];
    if (a.evidence && b.evidence && a.evidence.platform === b.evidence.platform) {
      const [first, second] = [a.evidence.stages.at(stage - 1), b.evidence.stages.at(stage - 1)];
      const stageGapMs = first?.ms != null && second?.ms != null ? Math.abs(first.ms - second.ms) : 0;
      const [old, newer] = [why.planOf(a.evidence, query), why.planOf(b.evidence, query)];
      const plans = old && newer && [old, newer];
      gapMs ??= stageGapMs;
      if (plans) {
        compared.push("plan");
        found.push(...whyClauses.ofShape(old, newer), ...whyClauses.ofFigures(old, newer, gapMs));
      }
      const isPart = !whole && [first, second].some((own) => own?.grouped || (query != null && (!own || own.queries > 1)));
      if (plans || !isPart) found.push(...why.ofTables(a.evidence, b.evidence, a.identity.phase === "load", plans));
      if (first && second && !isPart) {
        const counted = whyClauses.ofFigures(first, second, stageGapMs, true);
        found.push(...counted.filter(({ key }) => !found.some((clause) => clause.key === key)));
        if (first.counted && second.counted) compared.push("counters");
        if (first.sample_ms != null && second.sample_ms != null) compared.push("waits");
      }
    }
    return { found: [...found, ...whyClauses.ofLink(a.floor, b.floor, gapMs ?? 0)], compared };
  },

  /**
   * @param {Clause[]} found
   * @returns {Why[]}
   */
  linesOf(found) {
    const open = new Set(found.filter(({ joins }) => !joins).map(({ code }) => code));
    const byCode = groupBy(found, ({ code, joins }) => {
      const line = joins?.find((other) => other !== code && open.has(other)) ?? code;
      open.add(line);
      return line;
    });
    return store.rules.why.codes.flatMap((code) => {
      const texts = byCode.get(code)?.map(({ text }) => text);
      return texts ? { code, message: whyClauses.say("line", code, texts.join("; ")) } : [];
    });
  },

  /**
   * @param {Profile[]} a
   * @param {Profile[]} b
   * @param {Subject} subject
   */
  explain(a, b, subject) {
    const [{ found, compared }, ...again] = Array.from({ length: Math.max(a.length, b.length) }, (_, place) =>
      why.differences(a[place % a.length], b[place % b.length], subject),
    );
    const always = found.filter(({ key }) => again.every((other) => other.found.some((clause) => clause.key === key)));
    return { lines: why.linesOf(always), compared: always.length < found.length ? [] : compared };
  },

  /**
   * @param {Profile} run
   * @param {Row} row
   * @returns {Subject}
   */
  subjectOf(run, { id, unit, a, b }) {
    const timing = run.queries.findLast((each) => each.id === id);
    return {
      stage: timing?.stage ?? 1,
      query: run.identity.phase === "load" ? timing?.query : id,
      gapMs: unit === "ms" && a != null && b != null ? Math.abs(a - b) : undefined,
    };
  },

  /**
   * @param {Profile} a
   * @param {Profile} b
   * @param {string[]} unexplained
   */
  whatIsLacking({ evidence: a }, { evidence: b }, unexplained) {
    if (!a || !b) return whyClauses.say("no_evidence");
    if (a.platform !== b.platform) return whyClauses.say("platforms");
    if (a.of_shard || b.of_shard) return whyClauses.say("shards");
    if (!a.explained || !b.explained) return whyClauses.say("no_plans");
    return unexplained.length > 0 && whyClauses.say("no_plan", warnings.list(unexplained));
  },

  /**
   * @param {Profile[]} a
   * @param {Profile[]} b
   * @param {Row[]} changed
   * @returns {Why[]}
   */
  ofStages(a, b, changed) {
    const hasSeveral = a[0].queries.some(({ stage }) => stage != null);
    const byStage = [...groupBy(changed, (row) => why.subjectOf(a[0], row).stage)].sort(([one], [other]) => one - other);
    return byStage.flatMap(([stage, rows]) => {
      const said = new Set(rows.flatMap((row) => row.why ?? []).map(({ code }) => code));
      const lines = why.explain(a, b, { stage, whole: true }).lines.filter(({ code }) => !said.has(code));
      return lines.map(({ code, message }) => ({ code, message: hasSeveral ? whyClauses.say("in_stage", stage, message) : message }));
    });
  },

  /**
   * Gives `why` to each row that is slower or faster.
   * @param {Profile[]} a
   * @param {Profile[]} b
   * @param {Row[]} rows
   * @returns {Why[]} What changed in a stage as a whole and is under no row, and what could not be compared.
   */
  add(a, b, rows) {
    const changed = rows.filter(({ verdict }) => verdict === "slower" || verdict === "faster");
    /** @type {Set<string | undefined>} */
    const unexplained = new Set();
    for (const row of changed) {
      const subject = why.subjectOf(a[0], row);
      const { lines, compared } = why.explain(a, b, subject);
      if (!lines.length && !compared.includes("plan")) unexplained.add(subject.query);
      const kinds = compared.map((kind) => whyClauses.say(kind)).join(", ");
      row.why = lines.length || !kinds ? lines : [{ code: "same", message: whyClauses.say("same", kinds) }];
    }
    const lacksCause = changed.some((row) => (row.why?.[0]?.code ?? "same") === "same");
    const isOnePlatform = a[0].evidence != null && a[0].evidence.platform === b[0].evidence?.platform;
    const unsampled = lacksCause && isOnePlatform && a[0].identity.phase !== "load" && whyClauses.say("no_waits");
    const lacking = unexplained.size > 0 && why.whatIsLacking(a[0], b[0], [...unexplained].flatMap((id) => id ?? []));
    return [...why.ofStages(a, b, changed), ...[unsampled, lacking].flatMap((message) => (message ? { code: "none", message } : []))];
  },
};
