// Run by views_spec.lua, on the sites of view_sites.lua.
/* global store, planTrees */
const assert = require("node:assert/strict");
const { check, run, page, open, follow, texts, idOf } = require("./browser.cjs");

const panel = (title) => `.panel:has(h2:text-is('${title}'))`;
const row = (name) => `.heat tr:has(th:text-is('${name}'))`;
const titles = (selector) => page.locator(selector).evaluateAll((all) => all.map(({ title }) => title));

async function openResult(id, query = "") {
  await open("results");
  await open("results", `result/${await idOf(id)}${query}`);
}

check("names the day and the query of an odd run, with its tag, and links its cell to the run", async () => {
  await open("daily", "history?platform=Spike");
  const [finding, ...others] = await texts(".finding");
  assert.deepEqual(others, []);
  assert.match(finding, /^2026-03-07 02:00SpikeQ9 slower, \+\d+% .* in this run onlycommit 740da6e → 876542b/);
  assert.deepEqual(await texts(".heat th.named"), ["876542b", "Q9"]);
  assert.equal(await page.locator(".heat td :is(.named, .worse, .better)").count(), 1);
  await page.locator("[name=label]").selectOption("date");
  assert.deepEqual(await texts(".heat th.named"), ["03-07", "Q9"]);
  assert.deepEqual(await texts(".plot .mark"), ["Q9"]);
  await follow(() => page.locator(".heat td .named").click());
  assert.ok(page.url().endsWith(await idOf("Spike7")));
});

check("names a lasting step and a failure, and nothing in noise", async () => {
  await open("daily", "history?platform=Step");
  const found = await texts(".finding li");
  assert.equal(found.length, 3);
  assert.deepEqual([found[0], found[2]], ["No score: validation is failed", "Q17 failed"]);
  assert.match(found[1], /^Q4 faster, -\d\d% .* from this run on$/);
  await open("daily", "history?platform=Quiet");
  assert.equal(await page.locator(".finding").count(), 0);
  assert.equal(await page.getByText("No change stands out").count(), 1);
});

check("never shades a failed query, or an invalid run's, as better", async () => {
  for (const against of ["usual", "best"]) {
    await open("daily", `history?platform=Step&against=${against}`);
    assert.deepEqual(await texts(`${row("Q17")} .gap`), ["✕", "?"]);
    assert.match((await titles(`${row("Q2")} .gap`))[0], /2026-03-09.*: not counted, validation is failed$/);
    assert.equal(await page.locator(`${row("Q17")}, ${row("Q2")}`).locator(".better, .depth-2, .depth-3, .depth-4").count(), 0);
  }
});

check("plots a metric over time, below zero too", async () => {
  await open("daily", "history?platform=Quiet&show=metric:drift");
  const heights = await page.locator(".point").evaluateAll((all) => all.map((point) => point.cy.baseVal.value));
  assert.equal(heights.length, 10);
  assert.ok(heights.every((height, day) => height < 220 && (day === 0 || height < heights[day - 1])));
});

check("draws no change between the runs of one comparison or sweep", async () => {
  await open("together", "history");
  const names = ["DuckDB (threads=1)", "DuckDB (threads=2)", ...["side A", "side B", "work_mem=1MB", "work_mem=2MB"].map((name) => `PostgreSQL (${name})`)];
  assert.deepEqual((await texts(".heat .platform")).sort(), names);
  assert.deepEqual(await texts(".table tbody td:last-child"), Array(5).fill("–"));
  assert.deepEqual((await texts(`${row("Q1")} td`)).sort(), ["+100%", "+100%", "+100%", "0%", "0%", "0%"]);
  assert.equal(await page.locator(".plot").count(), 0);
  await open("together", "rankings");
  assert.deepEqual((await texts("tbody .name a")).sort(), names);
});

check("never holds a platform's only run against itself", async () => {
  await open("daily", "history");
  assert.deepEqual((await texts(".heat .platform")).sort(), ["Quiet", "Spike", "Step"]);
  await page.locator("[name=against]").selectOption("best");
  assert.ok((await texts(".heat .platform")).includes("Lone"));
});

check("says where a platform's runs went when an index was lost, and how loud the noise is", async () => {
  await open("moved", "history");
  assert.deepEqual(await texts(".notice p"), [
    "A run of PostgreSQL, at 2026-03-05 02:00, is in another cohort: PostgreSQL indexes of orders none.",
    "5 runs of PostgreSQL, from 2026-03-01 02:00 to 2026-03-06 02:00, are in another cohort: PostgreSQL indexes of orders (day).",
  ]);
  assert.equal(await page.getByText("On PostgreSQL, a query usually moves by 30% from one run").count(), 1);
  await follow(() => page.locator(".notice").first().getByText("Compare").click());
  assert.ok(page.url().endsWith(`a=${await idOf("day4")}&b=${await idOf("day5")}`));
});

check("gives a chosen stage its own heading, rank and counters", async () => {
  const shown = async () => [
    /stage \d of 3, \d+ connection/.exec((await texts(".heading p"))[0])[0],
    await page.locator("[name=stage] option:checked").evaluate(({ text }) => text[0]),
    ...(await texts(".tiles > :is(:first-child, :last-child) dd, .counters > :first-child dd")),
  ];
  const last = ["stage 3 of 3, 64 connection", "3", "3,200/s", "2 of 2", "64"];
  await openResult("early");
  assert.deepEqual(await shown(), last);
  await page.locator("[name=stage]").selectOption("1");
  assert.deepEqual(await shown(), ["stage 1 of 3, 1 connection", "1", "1,000/s", "1 of 2", "1"]);
  for (const stage of ["3", "4", "0", "1.5", "length"]) {
    await openResult("early", `?stage=${stage}`);
    assert.deepEqual(await shown(), last);
    assert.equal(await page.getByText("There is no stage").count(), stage === "3" ? 0 : 1);
  }
  await follow(() => page.locator("[aria-label='Latency against throughput'] a circle").nth(1).click());
  assert.deepEqual(await shown(), ["stage 2 of 3, 8 connection", "2", "3,000/s", "1 of 2", "8"]);
});

check("shows every percentile of a query, marks the thin ones, and keeps them in reach on a phone", async () => {
  await openResult("early");
  const cells = ".queries tbody tr:last-child .number";
  const write = ["1.00 ms", "2.00 ms", "~45.0 ms", "~48.0 ms", "50.0 ms", "700 µs", "~1.50 ms", "50/s", "100"];
  assert.deepEqual(await texts(cells), write);
  assert.deepEqual((await texts(`${panel("Latency")} tbody .number`)).slice(2, 4), ["45.0 ms", "48.0 ms"]);
  await page.setViewportSize({ width: 360, height: 700 });
  await page.locator(".queries .fold").click();
  assert.deepEqual(await page.locator(cells).filter({ visible: true }).allTextContents(), write);
});

check("draws each query over time, with the events, outages and waits", async () => {
  await openResult("early");
  await page.locator("[name=by]").selectOption("query");
  const plot = "[aria-label='Requests a second']";
  await page.waitForSelector(`${plot} .line`);
  assert.deepEqual(await texts(`${panel("Requests a second")} .legend li`), ["read", "write", "Outage"]);
  assert.deepEqual(await texts(`${plot} :is(.band title, .mark)`), ["Outage: 1.00 s", "vacuum"]);
  const path = await page.locator(`${plot} .line.series-1`).getAttribute("d");
  const zero = Number(await page.locator(`${plot} .grid`).first().getAttribute("y1"));
  const isIdle = [...path.matchAll(/,([\d.]+)/g)].map(([, y]) => Number(y) === zero);
  assert.deepEqual([isIdle.indexOf(true), isIdle.lastIndexOf(true)], [6, 6]);
  assert.deepEqual(await texts(".area title"), ["cpu", "lock"]);
  await page.locator("[name=by]").selectOption("query:write");
  assert.deepEqual(await texts(`${panel("Requests a second")} .legend li`), ["write", "Outage"]);
});

check("draws a plan with its costly node, two plans with what differs, and the tables", async () => {
  await openResult("scanned");
  assert.deepEqual(await texts(".costly b, .costly .badge"), ["Seq Scan on orders", "97% of the time"]);
  assert.deepEqual(await texts(`${panel("Tables")} tbody tr > *`), ["orders", "1,500", "5.24 MB", "–", "(id) orders_pkey, unique, 1.05 MB"]);
  await page.locator("[name=plan]").selectOption("2");
  assert.equal(await page.getByText("No plan: it is not one statement.").count(), 1);
  const apart = await page.evaluate(async () => {
    const runs = ["indexed", "scanned"].map((id) => store.results.find(({ run_id }) => run_id === id));
    const plans = (await Promise.all(runs.map(store.detail))).map((detail) => planTrees.find(detail, "1"));
    return [...planTrees.pair(...plans).querySelectorAll(".apart b")].map((name) => name.textContent);
  });
  assert.deepEqual(apart, ["Index Scan on orders using orders_day", "Seq Scan on orders"]);
});

check("fits History and every part of a result to a phone's width", async () => {
  await page.setViewportSize({ width: 360, height: 700 });
  for (const show of [() => open("daily", "history"), () => openResult("early"), () => openResult("scanned")]) {
    await show();
    const overflow = await page.$$eval("html, .table", (all) => all.map((each) => each.scrollWidth - each.clientWidth));
    assert.equal(Math.max(...overflow), 0, page.url());
  }
});

run();
