---The constants and wording of History and of a result's page. This is plain data, which the page gets with its index.
local summary = require("benchbox.summary.load")

return {
  ---A percentile is marked unless so many samples lie beyond it.
  least_beyond = summary.LEAST_BEYOND,

  changes = {
    ---The chance that noise alone names any change in one line of runs.
    alpha = 0.005,
    ---A smaller factor is never named.
    least_ratio = 1.1,
    ---With fewer runs, their noise is unknown.
    least_runs = 5,
    ---The least noise that is assumed, as a logarithm. Rounded times can seem to have none.
    least_noise = 0.005,
    ---A few runs tell a query's noise poorly, so that of the other queries counts as up to so many more runs.
    borrowed_runs = 8,
    ---A jump of so many rough deviations is tried as a change.
    tried_deviations = 3,
  },

  ---The factors at which a heat map's cell takes the next deeper shade.
  shades = { 1.1, 1.25, 1.5, 2 },

  ---Each takes its values in order, as %s.
  words = {
    once = "in this run only",
    lasting = "from this run on",
    until_next = "for %s runs",
    latest = "in the latest run",
    quiet = "No change stands out from the noise between these runs.",
    noise = "On %s, a query usually moves by %s from one run to the next.",
    run_elsewhere = "A run of %s, at %s, is in another cohort: %s.",
    runs_elsewhere = "%s runs of %s, from %s to %s, are in another cohort: %s.",
    lone = "A platform with one run has no median, and is shown only against each row's best.",
    few = "Changes are looked for once a platform has %s runs.",
    failed = "failed",
    unmeasured = "not measured",
    void = "not counted",
    thin = "~ too few requests for this percentile",
    service = "Service time leaves out the wait for a connection.",
  },
}
