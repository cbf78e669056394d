// The rankings view: a table for each cohort of like runs.
/* global html, fill, groupBy, format, store, scoreOf, route, parts, selection, filters */
/* exported rankingsView, cohortsView, cohortPanel */
"use strict";

/**
 * A panel for each cohort, the largest first; only one if the address names it.
 * @param {string} title
 * @param {string} lead
 * @param {(members: Result[]) => HTMLElement} panelOf
 * @param {number} first How many are drawn at once.
 */
function cohortsView(title, lead, panelOf, first) {
  const list = html("div");
  function draw() {
    const [members, panels] = [filters.matching(), html("div")];
    const cohorts = [...groupBy(members, (result) => result.cohort).values()].sort((a, b) => b.length - a.length);
    fill(list, cohorts.length ? [panels, parts.paged(panels, cohorts, panelOf, first)] : filters.nothing());
  }
  draw();
  return [parts.heading(title, lead, parts.linkButton()), filters.bar(draw), list];
}

/**
 * @param {Cohort} cohort
 * @param {"rankings" | "history"} other The view to link to.
 * @param {...Content} content
 */
function cohortPanel(cohort, other, ...content) {
  const href = route.link(other, { cohort: cohort.cohort_id });
  const traits = parts.traits(cohort).map((trait) => parts.badge(trait));
  const links = [
    route.param("cohort") && html("a", { href: route.link(route.current().view) }, "All benchmarks"),
    html("a", { href }, other === "history" ? "History" : "Ranking"),
  ];
  return parts.panel(
    format.benchmark(cohort),
    [html("div", { class: "badges" }, traits), html("div", { class: "links" }, links)],
    ...content,
  );
}

/** @param {Result[]} members Those of one cohort that pass the filters. */
function rankingPanel(members) {
  const { cohort } = members[0];
  const metric = scoreOf(cohort);
  const ranked = members.filter((result) => result.rank != null).sort((a, b) => Number(a.rank) - Number(b.rank));
  const unranked = members.filter((result) => result.rank == null);
  const best = Number(store.results.find((result) => result.cohort === cohort && result.rank === 1)?.score);
  const longest = ranked.reduce((most, result) => Math.max(most, Number(result.score)), 0);
  /** @type {Column<Result>} */
  const platform = {
    title: "Platform",
    kind: "name",
    cell: (result) => [
      ...parts.name(result),
      // A phone folds away the column of badges.
      result.rank != null && result.remarks.length > 0 && html("small", { class: "narrow" }, [...new Set(result.remarks.map(({ label }) => label))].join(", ")),
      html("small", {}, [format.occasion(result), result.client_cpu_model].filter(Boolean).join(" · ")),
    ],
  };
  /** @type {Column<Result>} */
  const tick = { title: "Compare", kind: "tick", cell: selection.checkbox };
  /** @type {Column<Result>} */
  const status = { title: "Status", cell: (result) => html("div", { class: "badges" }, parts.status(result)) };
  /** @type {Column<Result>[]} */
  const columns = [
    {
      title: "#",
      kind: "rank",
      cell: (result) => html("b", { class: result.rank === 1 && "first" }, `${result.rank}`),
    },
    platform,
    {
      title: `By ${metric.label}, ${metric.best} first`,
      kind: "chart extra",
      cell: (result) => html("div", { class: "bar", "--at": Math.max(Number(result.score) / longest || 0, 0) }),
    },
    { title: "Score", kind: "number strong", cell: (result) => metric.show(result.score) },
    { title: "To best", kind: "number extra", cell: (result) => format.ratio(best > 0 && Number(result.score) >= 0 ? Number(result.score) / best : null) },
    {
      title: "Client and checks",
      kind: "extra notes",
      cell: (result) =>
        html("div", { class: "badges" }, parts.badge(format.client(result), "client"), parts.medium(result), parts.status(result)),
    },
    tick,
  ];
  return cohortPanel(
    cohort,
    "history",
    ranked.length > 0 && parts.table(columns, ranked, 10),
    unranked.length > 0 &&
      html(
        "div",
        { class: "unranked" },
        parts.table([platform, status, tick], unranked, 5),
      ),
  );
}

function rankingsView() {
  const lead =
    "Only like runs share a table. A rank is an order, not a verdict: compare two runs to see if they differ.";
  const [heading, ...rest] = cohortsView("Rankings", lead, rankingPanel, 10);
  const stage = route.param("stage");
  const text = `A load test is ranked by its last stage, so the address's stage “${stage}” is ignored.`;
  return [heading, stage && parts.notice("warn", text), ...rest];
}
