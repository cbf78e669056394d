// What the words of a search find.
/* global format, parts */
/* exported search */
"use strict";

const search = {
  /**
   * What a word may be any part of. It holds no measured figure, whose digits would match by chance.
   * @param {Result} result
   */
  text: (result) =>
    [
      result.cohort.benchmark_id,
      format.benchmark(result),
      format.platform(result),
      result.platform_version,
      format.time(result.started_at),
      ...parts.traits(result.cohort),
      result.interleaved_side && `interleaved: ${result.interleaved_side}`,
      result.storage_medium === "memory" && "in memory",
      result.deployment_class,
      // The rest of the label may hold a round trip.
      result.locality.replace(/ \([^(]*overhead\)$/, ""),
      result.client_cloud,
      result.client_region,
      result.client_cpu_model,
      result.custom_probe && "custom probe",
      result.unranked_reason,
      ...result.remarks.map(({ label }) => label),
      result.tags,
      ...(result.metric_values ?? []).map(({ name }) => name),
    ]
      .filter(Boolean)
      .join("\n")
      .toLowerCase(),

  /**
   * What a word must be the start of, so that "validated" is not found in "not validated".
   * @param {Result} result
   */
  states: (result) => [
    parts.isValidated(result) ? "validated" : result.validation === "passed" ? "" : "not validated",
    result.rank == null ? "not ranked" : "ranked",
    result.result_id,
    result.run_id.toLowerCase(),
  ],

  /**
   * @param {string} query
   * @returns {(result: Result) => boolean} Whether it has every word. "not" and "scale" bind the word after them.
   */
  matcher(query) {
    const terms = query.toLowerCase().replace(/\s+/g, " ").match(/(?:not |scale )?\S+/g) ?? [];
    if (!terms.length) return () => true;
    return (result) => {
      const [text, states] = [search.text(result), search.states(result)];
      return terms.every((term) =>
        /^scale [\d.]+$/.test(term)
          ? Number(term.slice("scale ".length)) === result.scale_factor
          : text.includes(term) || states.some((state) => state.startsWith(term)),
      );
    };
  },
};
