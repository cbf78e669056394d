// Run by lists_spec.lua.
/* global filters */
const assert = require("node:assert/strict");
const { check, run, page, open, follow, drawn, texts, idOf, downloadCsv } = require("./browser.cjs");

const field = (name) => page.locator(`[name="${name}"]`);
const visible = (selector) => page.locator(selector).filter({ visible: true }).allInnerTexts();

/** The runs that are listed, which must be as many as the cards. */
async function found() {
  const runs = await page.evaluate(() => filters.matching().map((result) => result.run_id));
  assert.equal(await page.locator(".card").count(), runs.length);
  return runs.sort().join(" ");
}

check("finds runs by a benchmark's id, a scale, a badge, a tag or a metric", async () => {
  await open("lists");
  for (const [query, runs] of Object.entries({
    tpch: "checked small unchecked",
    0.01: "small",
    "tpch scale 1": "checked unchecked",
    interleaved: "small",
    "tpch validated": "checked small",
    "Not  validated": "unchecked",
    "not ranked": "erring",
    "load ranked": "brief cached late sound",
    threshold: "erring late",
    "branch=main": "checked",
    sales: "checked small unchecked",
    [await idOf("sound")]: "sound",
  })) {
    await field("q").fill(query);
    assert.equal(await found(), runs, query);
  }
});

check("filters by a benchmark's id, whatever its runs call it", async () => {
  await open("lists");
  assert.deepEqual(await texts("[name=benchmark] option"), ["All", "OLTP mix (mine)", "OLTP mix (oltp)", "TPC-H"]);
  assert.match((await texts(".heading p"))[0], /3 benchmarks$/);
  await field("benchmark").selectOption("tpch");
  assert.equal(await found(), "checked small unchecked");
  await open("lists", "results?benchmark=TPC-H+Benchmark");
  assert.deepEqual([await found(), await field("benchmark").inputValue()], ["checked small unchecked", "tpch"]);
});

check("filters by tags and by a metric's range, in every list", async () => {
  await open("lists");
  await field("tag.branch").selectOption("fix");
  assert.equal(await found(), "unchecked");
  await field("tag.branch").selectOption("");
  await field("metric").selectOption("sales (/min)");
  assert.equal(await found(), "checked unchecked");
  await field("max").fill("10");
  assert.deepEqual([await found(), await texts(".asked")], ["checked", ["sales: 10/min"]]);
  assert.doesNotMatch(await downloadCsv(), /object|_values/);
  await field("tag.branch").selectOption("main");
  await follow(() => page.getByRole("link", { name: "Rankings" }).click());
  assert.deepEqual(await texts("tbody .rank"), ["1"]);
  await open("lists", "results?metric=sales+(/min)&min=11");
  assert.equal(await found(), "unchecked");
  await field("metric").selectOption("sales (/s)");
  assert.deepEqual([await found(), await field("min").inputValue()], ["small", ""]);
  await open("lists", "results?tag.constructor=x");
  assert.deepEqual([await found(), await field("tag.constructor").inputValue()], ["", "x"]);
});

check("shows a cohort as a filter, and drops it with a change of benchmark", async () => {
  await open("lists");
  for (const link of ["Ranking", "History"]) {
    await open("lists", `result/${await idOf("small")}`);
    await follow(() => page.locator(".actions").getByText(link).click());
    assert.match((await texts("[name=cohort] :checked"))[0], /^TPC-H · scale 0.01/);
    await field("benchmark").selectOption("mine");
    assert.equal((await texts(".panel h2"))[0], "OLTP mix · scale 10");
    assert.deepEqual([await field("cohort").count(), page.url().includes("cohort")], [0, false]);
  }
});

check("marks thresholds, a cache and a brief test, and does not rank too many errors", async () => {
  await open("lists", "rankings?benchmark=oltp&stage=7");
  assert.deepEqual(await texts("tbody .strong"), ["800/s", "700/s", "600/s", "500/s"]);
  const marks = ["missed a threshold", "result cache on", "lasted 2.00 ms"];
  assert.deepEqual(await texts(".notes .warn"), marks);
  assert.deepEqual(await texts(".unranked .badge"), ["Not ranked: too many errors", "83.8% errors", marks[0]]);
  assert.match((await texts(".notice"))[0], /ranked by its last stage, so the address's stage “7” is ignored/);
  await page.setViewportSize({ width: 360, height: 700 });
  assert.deepEqual(await visible(".narrow"), marks);
  await open("lists", `result/${await idOf("erring")}`);
  assert.match((await texts(".notice.warn"))[0], /all max_error_rate is 0.8383, and the limit is 0.01/);
  assert.ok((await texts(".tiles dd")).includes("93,317"));
});

check("reaches every figure at a phone's width", async () => {
  await open("pairs");
  for (const view of ["rankings", `compare?a=${await idOf("near")}&b=${await idOf("far")}`]) {
    await page.setViewportSize({ width: 1200, height: 700 });
    await open("pairs", view);
    const cells = "tbody :is(.number, .badge)";
    const all = await visible(cells);
    assert.deepEqual(await visible(".fold"), []);
    await page.setViewportSize({ width: 360, height: 700 });
    assert.ok((await visible(cells)).length < all.length);
    await page.getByRole("button", { name: "Show all figures" }).first().click();
    assert.deepEqual(await visible(cells), all);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    await page.getByRole("button", { name: "Show fewer figures" }).first().click();
  }
});

check("keeps every panel's choice the same as the address", async () => {
  await open("pairs", "history");
  await field("show").first().selectOption("query:9");
  const shown = () => field("show").evaluateAll((all) => all.map(({ value }) => value));
  const before = await shown();
  assert.ok(before.filter((value) => value === "query:9").length > 1);
  await page.reload();
  await drawn();
  assert.deepEqual(await shown(), before);
});

run();
