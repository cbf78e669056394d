---The constants, rules and wording of a comparison. This is plain data, so that the Explorer's page can share it.
local likeness = require("benchbox.result.likeness")

return {
  ---The chance that any interval of a comparison misses its true ratio.
  alpha = 0.05,
  ---The share of samples that is set aside at each end.
  trim = 0.2,
  ---`same` needs the whole interval within this factor of 1. `faster` and `slower` need the ratio beyond it.
  same = 1.05,
  ---`faster` and `slower` also need the whole interval beyond this factor: two connections to one server can differ so.
  apart = 1.02,
  ---A paired interval widens by this many variances of its log ratios. On a crowded machine one connection can be the
  ---unlucky one for a whole run, and the more the rounds scatter, the larger that bias gets.
  lasting_noise = 1,
  ---The factor by which an interval widens when a side is one run, and again for each load test of a second or less.
  single_run = 1.2,
  ---Ranks cannot see noise that lasts a whole run, so they count only for a gap of so many allowances for it.
  plain_allowances = 3,
  ---An undecided interval that sampling stretches beyond the factor `widest` each way is not shown. In its place is the
  ---number of samples, `least` or more, that would bring it within the factor `wanted`.
  samples = { widest = 5, wanted = 2, least = 5 },
  ---An interleaved run has so many rounds unless it is told otherwise, so no advice asks for fewer.
  least_rounds = 10,
  ---A side has more errors when the other has none, or when its rate is higher by `excess` or by so many standard
  ---`deviations`.
  errors = { excess = 0.01, deviations = 3 },

  ---Floors differ materially when the greater is `factor` times the lesser and above the other's median, and the gap is
  ---either `gap_ms`, or else `share` of the fastest query and `small_gap_ms` or a `small_factor`.
  floor = { factor = 1.25, gap_ms = 1, share = 0.05, small_gap_ms = 0.1, small_factor = 5 },

  ---Each names a key of a profile's `identity`.
  refusals = {
    { code = "benchmark", title = "The benchmarks differ" },
    { code = "scale", title = "The scale factors differ" },
    { code = "phase", title = "The kinds of test differ" },
  },

  differences = likeness.aspects,

  why = require("benchbox.compare.why_rules"),

  ---A list of names is cut off after so many.
  most_named = 12,

  ---Why a row is inconclusive, if not for noise.
  reasons = {
    missing = "not in %s",
    failed = "failed",
    answers = "answers differ",
    unmeasured = "too little was measured",
    errors = "errors or timeouts",
    samples = "too few samples, about %s would do",
    repeats = "one sample a run, so repeat the runs",
    zero = "no ratio, as a value is 0 or less",
    bounded = "the client was the limit",
  },

  ---A metric's verdicts.
  metric_verdicts = { faster = "better", slower = "worse", same = "same", inconclusive = "inconclusive" },

  ---Each takes its values in order, as %s.
  words = {
    more = "%s and %s more",
    refused_within = "%s within %s: %s and %s.",
    refused_across = "%s: %s in %s, %s in %s.",
    nothing_shared = "%s and %s have no measured query in common.",
    lacks = "%s lacks: %s.",
    failed = "Failed on one side or both: %s.",
    answers = "The answers differ, which voids the verdict on: %s.",
    digests = "The digests differ, as rounding or another seed, scenario or option can make them: %s.",
    errors = "Errors, allowed ones included: %s.",
    error_rates = "%s, %s in %s against %s in %s",
    error_rate = "%s of %s (%s%%%s)",
    timed_out = ", %s timed out",
    baseline = "%s is the baseline that the interleaved run recorded, in whatever order the sides are given.",
    mixed = "The runs of %s are not alike: %s.",
    both_sides = "both sides of an interleaved run",
    some_lack = "some lack queries",
    probes = "The round-trip floors were measured with different probes, so they cannot be compared.",
    floors = "The round-trip floors differ: %s in %s, %s in %s.%s",
    within_floors = " These differ by no more than the floors do: %s.",
    round_trips = "The times include the client's round trips, which may differ. %s %s",
    with_floor = ", with a floor of %s",
    runs = "From the spread between runs",
    single = "Widened by %s%% for the noise between single runs",
    blocks = "Not paired, as each side took a few long turns; widened by %s%% and more for what changes between turns",
    confidence = "%s; %s%% confidence for all intervals together.",
  },
}
