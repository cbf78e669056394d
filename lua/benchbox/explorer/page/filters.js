// The filters that the results, rankings and history views share.
/* global html, fill, groupBy, format, store, tagOf, route, parts, search */
/* exported filters */
"use strict";

/**
 * @typedef {object} Facet
 * @property {string} name Its parameter in the address.
 * @property {string} label
 * @property {(result: Result) => string[]} of The values that it finds a result by.
 * @property {(value: string) => string} [text] Of a value's option, if not the value itself.
 * @property {boolean} [names_cohort] A change of it asks for other cohorts.
 * @property {boolean} [is_optional] Some results may have no value, so even one value divides them.
 */

/** Tags beyond so many are found by a search, or by the address. */
const MOST_TAG_FILTERS = 6;
const TAG_PREFIX = "tag.";

/** @param {string} id Its runs may call it by several names, and other benchmarks by the same. */
function benchmarkText(id) {
  const name = store.results.find(({ cohort }) => cohort.benchmark_id === id)?.benchmark_name;
  const isShared = store.results.some((result) => result.benchmark_name === name && result.cohort.benchmark_id !== id);
  return isShared ? `${name} (${id})` : (name ?? id);
}

/** @type {Facet[]} */
const FACETS = [
  {
    name: "benchmark",
    label: "Benchmark",
    of: (result) => [result.cohort.benchmark_id],
    text: benchmarkText,
    names_cohort: true,
  },
  { name: "scale", label: "Scale", of: (result) => [String(result.scale_factor)], names_cohort: true },
  { name: "platform", label: "Platform", of: (result) => [result.platform_name] },
  { name: "topology", label: "Topology", of: (result) => [result.cohort.topology], names_cohort: true },
  { name: "client", label: "Client region", of: (result) => [result.client_region ?? "unknown"] },
  { name: "status", label: "Status", of: (result) => [result.rank == null ? "not ranked" : "ranked"] },
];

/** @type {Facet} */
const METRIC_FACET = {
  name: "metric",
  label: "Metric",
  of: (result) => (result.metric_values ?? []).filter(({ value }) => value != null).map(format.metricName),
  is_optional: true,
};

/** @returns {Facet[]} For the tags that the most runs have, and for those in the address. */
function tagFacets() {
  const uses = groupBy(
    store.results.flatMap((result) => Object.keys(result.tag_values ?? {})),
    (name) => name,
  );
  const common = [...uses].sort(([a, x], [b, y]) => y.length - x.length || a.localeCompare(b)).map(([name]) => name);
  const asked = [...route.current().params.keys()].filter((key) => key.startsWith(TAG_PREFIX));
  const names = new Set([...common.slice(0, MOST_TAG_FILTERS), ...asked.map((key) => key.slice(TAG_PREFIX.length))]);
  return [...names].map((name) => ({
    name: TAG_PREFIX + name,
    label: `Tag: ${name}`,
    of: (result) => [tagOf(result, name) ?? []].flat(),
    is_optional: true,
  }));
}

/** @param {Facet} facet Addresses from earlier sites give a benchmark by its name. */
function chosenOf({ name }) {
  const value = route.param(name);
  if (name !== "benchmark" || store.results.some(({ cohort }) => cohort.benchmark_id === value)) return value;
  return store.results.find((result) => result.benchmark_name === value)?.cohort.benchmark_id ?? value;
}

/** @param {"min" | "max"} name */
const boundOf = (name) => (Number.isFinite(Number(route.param(name).trim() || NaN)) ? Number(route.param(name)) : null);

/**
 * @param {Facet} facet
 * @param {() => void} changed
 */
function facetField(facet, changed) {
  const chosen = chosenOf(facet);
  const values = [...new Set([...store.results.flatMap(facet.of), chosen].filter(Boolean))];
  if (!chosen && values.length < (facet.is_optional ? 1 : 2)) return null;
  /** @type {[string, string][]} */
  const options = values.map((value) => [value, facet.text?.(value) ?? value]);
  options.sort(([, a], [, b]) => Number(a) - Number(b) || a.localeCompare(b));
  return parts.choice(facet.label, facet.name, [["", "All"], ...options], changed, chosen);
}

/**
 * @param {string} label
 * @param {Attributes & { name: string }} attributes
 * @param {() => void} changed
 */
function inputField(label, attributes, changed) {
  const input = html("input", attributes);
  input.addEventListener("input", () => {
    route.update({ [attributes.name]: input.value });
    changed();
  });
  return html("label", { class: `field ${attributes.type}` }, html("span", {}, label), input);
}

/** @param {() => void} changed */
function metricFields(changed) {
  const bounds = html("div", { class: "fields" });
  /**
   * @param {string} label
   * @param {"min" | "max"} name
   */
  const bound = (label, name) => inputField(label, { type: "number", step: "any", name, value: boundOf(name) }, changed);
  const draw = () => fill(bounds, route.param("metric") && [bound("At least", "min"), bound("At most", "max")]);
  const choice = facetField(METRIC_FACET, () => {
    route.update({ min: "", max: "" });
    draw();
    changed();
  });
  return [choice, draw()];
}

/** @param {() => void} changed A link may name a cohort. That is shown as a filter for as long as it is one. */
function cohortField(changed) {
  const id = route.param("cohort");
  if (!id) return null;
  const cohort = store.results.find((result) => result.cohort_id === id)?.cohort;
  const text = cohort ? [format.benchmark(cohort), ...parts.traits(cohort)].join(" · ") : "One that this site lacks";
  return parts.choice("Cohort", "cohort", [["", "All"], [id, text]], changed);
}

const filters = {
  /** @param {Result} result */
  metricOf: (result) => result.metric_values?.find((metric) => format.metricName(metric) === route.param("metric")),

  matching() {
    const [isFound, cohort] = [search.matcher(route.param("q")), route.param("cohort")];
    const active = [...FACETS, ...tagFacets(), METRIC_FACET]
      .filter(({ name }) => route.param(name))
      .map((facet) => ({ of: facet.of, chosen: chosenOf(facet) }));
    const [least, most] = route.param("metric") ? [boundOf("min"), boundOf("max")] : [];
    /** @param {Result} result */
    const valueOf = (result) => Number(filters.metricOf(result)?.value);
    return store.results.filter(
      (result) =>
        (!cohort || result.cohort_id === cohort) &&
        active.every(({ of, chosen }) => of(result).includes(chosen)) &&
        (least == null || valueOf(result) >= least) &&
        (most == null || valueOf(result) <= most) &&
        isFound(result),
    );
  },

  /** The filters in force, for a link to another view. */
  params() {
    const facets = [...FACETS, ...tagFacets(), METRIC_FACET].map(({ name }) => name);
    return Object.fromEntries(["q", ...facets, "min", "max"].map((name) => [name, route.param(name)]));
  },

  /**
   * @param {() => void} changed
   * @param {...Content} extra
   */
  bar(changed, ...extra) {
    const cohort = cohortField(leaveCohort);
    function leaveCohort() {
      route.update({ cohort: "" });
      cohort?.remove();
      changed();
    }
    return html(
      "div",
      { class: "filters", role: "search" },
      inputField("Search", { type: "search", name: "q", value: route.param("q"), placeholder: "Press /" }, changed),
      cohort,
      [...FACETS, ...tagFacets()].map((facet) => facetField(facet, facet.names_cohort ? leaveCohort : changed)),
      metricFields(changed),
      ...extra,
    );
  },

  nothing: () =>
    html(
      "p",
      { class: "empty" },
      "No result matches. ",
      html("a", { href: route.link(route.current().view) }, "Clear the filters"),
    ),
};
