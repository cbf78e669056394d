// Run by parity_spec.lua: holds the comparisons of a site's own scripts and data to those in expected.json.
// Prints the verdicts, reasons, methods warning codes and explanations that it saw.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const vm = require("node:vm");

function loadSite() {
  const page = vm.createContext({ URL, document: { currentScript: { src: "file:///" } } });
  const names = "dom format store interval failures warnings why_clauses why pair verdicts compare".split(" ");
  const assets = names.map((name) => `assets/${name}.js`);
  for (const file of [...assets, ...fs.readdirSync("site/data").map((name) => `data/${name}`)]) {
    vm.runInContext(fs.readFileSync(`site/${file}`, "utf8"), page, { filename: file });
  }
  return vm.runInContext("({ store, compareSides, pair, verdicts })", page);
}

/** Each of the rules' sentences that a message was made from, as why:NAME. */
function sentencesIn(messages, { words, measures }) {
  const text = [...messages].join("\n");
  return [...Object.entries(words), ...measures.map(({ name, words }) => [name, words])]
    .filter(([, template]) => new RegExp(template.replace(/[.()]/g, "\\$&").replaceAll("%s", "[^;\n]{1,60}")).test(text))
    .map(([name]) => `why:${name}`);
}

async function assertAgreement() {
  const { store, compareSides, pair, verdicts } = loadSite();
  const [cases, seen] = [JSON.parse(fs.readFileSync("expected.json", "utf8")), new Set()];
  const byRun = new Map(store.results.map((result) => [result.run_id, result]));
  const all = await Promise.all(cases.map(({ ids }) => compareSides(ids.map((side) => side.map((id) => byRun.get(id))))));
  const shownMetric = (row) => ({ ...pair.shown(row), unit: row.unit ?? null, verdict: verdicts.word(row) ?? null });
  const text = JSON.stringify(all, (key, value) => (key === "estimate" || key === "details" ? undefined : value));
  const explanations = new Set();
  JSON.parse(text).forEach((actual, index) => {
    const { ids, expected, changes } = cases[index];
    const [rows, wanted] = [
      [...actual.queries, actual.geometric_mean ?? [], actual.metrics.map(shownMetric)].flat(),
      [...expected.queries, ...expected.geometric_means, ...expected.metrics],
    ];
    const lines = (list = []) => list.map(({ code, message }) => [code, message]);
    const outline = ({ comparable, warnings, why }, method, rows) => ({
      ids,
      comparable,
      method: method ?? null,
      warnings: lines(warnings),
      why: lines(why),
      rows: rows.map((row) => [row.id, row.unit, row.verdict, row.reason ?? null, row.left_out, lines(row.why)]),
    });
    assert.deepEqual(outline(actual, actual.method, rows), outline(expected, expected.sides[1].method, wanted));
    const throughputs = actual.queries.filter(({ unit, ratio }) => unit === "per_s" && ratio != null).map(pair.shown);
    assert.deepEqual(throughputs.map((row) => verdicts.ratio(row, row.ratio)), changes, `${ids}`);
    for (const { code, message } of [actual, ...rows].flatMap(({ why }) => why ?? [])) {
      seen.add(`code:${code}`);
      explanations.add(message);
    }
    rows.forEach((row, place) => {
      for (const name of ["a", "b", "ratio", "low", "high", "needed"]) {
        const [ours, theirs] = [row[name] ?? null, wanted[place][name]];
        assert.ok(
          ours === theirs || Math.abs(ours / theirs - 1) < 1e-5,
          `${ids}: ${row.id} ${name}: ${ours}, not ${theirs}`,
        );
      }
      seen.add(row.verdict).add(row.reason).add(row.unit);
    });
    for (const word of [actual.method, ...actual.warnings.map(({ code }) => code)]) seen.add(word);
  });
  return [...seen, ...sentencesIn(explanations, store.rules.why)];
}

assertAgreement().then((seen) => console.log(seen.join(" ")));
