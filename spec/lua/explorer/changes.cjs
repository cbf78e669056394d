// Run by changes_spec.lua with the rules and a list of cases, as JSON. Prints what History names in seeded histories.
const fs = require("node:fs");
const path = require("node:path");

const sourceOf = (name) => fs.readFileSync(path.join(__dirname, `../../../lua/benchbox/explorer/page/${name}.js`), "utf8");
const changes = new Function(`${sourceOf("interval")}\n${sourceOf("changes")}\nreturn changes;`)();
const [rules, cases] = process.argv.slice(2).map((text) => JSON.parse(text));

let state = 1;
function uniform() {
  state = (state * 48271) % 2147483647;
  return state / 2147483647;
}
const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());

// `noise` is each query's own, or up to `most_noise`; `common` is what a run adds to all of its queries.
function historyOf({ runs = 10, queries = 22, noise, most_noise = noise, common = 0, planted = [] }) {
  const days = Array.from({ length: runs }, () => common * normal());
  const rows = Array.from({ length: queries }, (_, query) => {
    const own = noise + (most_noise - noise) * uniform();
    return { is_query: true, values: days.map((day) => (query + 1) * 10 * Math.exp(day + own * normal())) };
  });
  for (const { row, from, to = from, factor } of planted) {
    for (let run = from; run <= to; run++) rows[row].values[run] = factor ? rows[row].values[run] * factor : null;
  }
  const scoreOf = (run) => rows.reduce((product, { values }) => product * values[run] ** (1 / queries), 1) || null;
  return [...rows, { is_query: false, values: days.map((_, run) => scoreOf(run)) }];
}

// For each case, how many histories gave each outcome, such as "8@6x1": row 8 changed at run 6, for 1 run.
const outcomes = cases.map((each) => {
  const counts = {};
  state = 1;
  for (let trial = 0; trial < each.trials; trial++) {
    const found = changes.find(historyOf(each), rules);
    const outcome = found.map(({ row, at, runs }) => `${row}@${at}x${runs}`).join(" ") || "none";
    counts[outcome] = (counts[outcome] ?? 0) + 1;
  }
  return counts;
});
console.log(JSON.stringify(outcomes));
