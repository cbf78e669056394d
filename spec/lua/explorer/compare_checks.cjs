// Run by compare_spec.lua.
/* global store */
const assert = require("node:assert/strict");
const { check, run, page, open, follow, texts, idOf, downloadCsv } = require("./browser.cjs");

async function compare(a, b, more = "") {
  await open("pairs");
  await open("pairs", `compare?a=${await idOf(a)}&b=${await idOf(b)}${more}`);
}

const cellsOf = (id) => texts(`tbody tr:has(th:text-is("${id}")) td:not(.chart)`);

check("names the queries that changed in the headline", async () => {
  for (const [id, tone, headline] of [
    ["doubled", "bad", /^B is slower in Q9 \([\d.]+×\); overall inconclusive$/],
    ["traded", "warn", /^B is slower in Q9 \S+; faster in Q4 \S+; overall inconclusive$/],
    ["mostly", "bad", /^B is slower overall: slower in Q7 \S+, Q8 \S+, Q9 \S+ and 18 more$/],
    ["once", "plain", /^Inconclusive, but look at Q9 \S+$/],
    ["other", "plain", /^Inconclusive$/],
  ]) {
    await compare("before", id);
    assert.match((await texts(".verdict"))[0], headline);
    assert.equal(await page.locator(".verdict").getAttribute("class"), `verdict ${tone}`, id);
  }
});

check("draws a vast ratio where it belongs", async () => {
  await compare("before", "vast");
  assert.equal((await texts(".ruler span")).at(-1), "2500×");
  for (const [id, ratio] of Object.entries({ 4: 167, 9: 851 })) {
    const at = await page.locator(`tr:has(th:text-is("${id}")) .dot`).evaluate((dot) => dot.style.getPropertyValue("--at"));
    assert.ok(Math.abs(2500 ** (2 * at - 1) / ratio - 1) < 0.1, at);
  }
});

check("gives a throughput as B's over A's", async () => {
  await compare("slow", "quick");
  assert.deepEqual(await texts(".verdict"), ["B is faster in stage 2: all throughput (+177%)"]);
  assert.deepEqual(await cellsOf("stage 2: all throughput"), ["1,000/s", "2,770/s", "+177%", "+131% to +232%", "faster"]);
  assert.match(await downloadCsv(), /"stage 2: all throughput","per_s",1000,2769\.99\d*,2\.7699\d*,2\.30\d*,3\.32\d*,"faster"/);
});

check("shows one stage of a comparison, and says when there is no such stage", async () => {
  const stages = async () => [...new Set((await texts("tbody th")).map((id) => id.split(":")[0]))];
  await compare("slow", "quick", "&stage=1");
  assert.deepEqual([await stages(), await texts(".notice")], [["stage 1"], []]);
  for (const stage of ["3", "0", "1.5", "x"]) {
    await compare("slow", "quick", `&stage=${stage}`);
    assert.deepEqual([await stages(), await texts("[name=stage] :checked")], [["stage 1", "stage 2"], ["All"]]);
    assert.match((await texts(".notice"))[0], new RegExp(`no stage “${stage}”`));
  }
  await page.locator("[name=stage]").selectOption("2");
  assert.deepEqual([await stages(), await texts(".notice")], [["stage 2"], []]);
});

check("sorts a comparison's queries, below their mean", async () => {
  await compare("before", "traded");
  for (const [order, first] of Object.entries({ worse: "9", better: "4", name: "1" })) {
    await page.locator("[name=sort]").selectOption(order);
    assert.deepEqual((await texts("tbody th")).slice(0, 2), ["geometric mean", first]);
  }
  assert.deepEqual((await texts("tbody th")).slice(9, 12), ["9", "10", "11"]);
  await compare("before", "mostly", "&sort=b");
  assert.deepEqual((await texts("tbody th")).slice(-2), ["2", "1"]);
  await compare("slow", "quick", "&sort=better");
  assert.equal((await texts("tbody th"))[0], "stage 2: all throughput");
});

check("explains each verdict below it, and opens the two plans side by side", async () => {
  await compare("indexed", "scanning", "&sort=worse");
  const below = (id) => `tr:has(> th:text-is("${id}")) + .below`;
  assert.deepEqual(await texts(`${below("9")} .why`), ["plan: Index Scan on orders became <img src=x> Scan; 4 buffers became 8,334"]);
  assert.deepEqual(await texts(`${below("1")} .why`), ["the server's evidence is the same (plan)"]);
  assert.match((await texts(".verdict ~ .why")).join(), /no plan to compare for 2;/);
  assert.deepEqual([await page.locator(".below").count(), await page.locator(".plans").count()], [2, 0]);
  await page.locator(`${below("9")} summary`).click();
  await follow(() => page.getByRole("link", { name: "Results", exact: true }).click());
  await follow(() => page.goBack());
  assert.deepEqual(await texts(".plans .node b"), ["Index Scan on orders", "<img src=x> Scan on orders"]);
  const [a, b] = await page.locator(".plan").evaluateAll((plans) => plans.map((plan) => plan.getBoundingClientRect().toJSON()));
  assert.ok(a.top === b.top && a.right <= b.left);
  await page.setViewportSize({ width: 360, height: 700 });
  assert.equal(await page.locator(".table").evaluate((table) => table.scrollWidth - table.clientWidth), 0);
});

check("offers only repeats as repeats", async () => {
  async function offered(side) {
    const select = page.getByLabel(`A run for side ${side}`);
    if (!(await select.count())) return "";
    await select.focus();
    const ids = await select.locator("optgroup option").evaluateAll((options) => options.map(({ value }) => value));
    return page.evaluate((ids) => ids.map((id) => store.find(id).run_id).sort().join(" "), ids);
  }
  await compare("left", "other");
  assert.deepEqual([await offered("A"), await offered("B")], ["before doubled mostly once traded", ""]);
  await compare("near", "far");
  assert.deepEqual([await offered("A"), await offered("B")], ["near again", ""]);
  await open("pairs", `compare?a=${await idOf("before")}`);
  assert.match(await offered("B"), /far .*other .*tuned/);
});

check("has no warning for a collocated pair", async () => {
  await compare("near", "near again");
  assert.deepEqual(await texts(".side .badge:nth-child(2)"), ["Collocated (us-east-1)", "Collocated (us-east-1)"]);
  assert.deepEqual(await texts(".notice"), []);
});

async function assertDistant(id, label, floor) {
  await compare("near", id);
  assert.deepEqual(await texts(".side .badge:nth-child(2)"), ["Collocated (us-east-1)", label]);
  const [places, floors] = await texts(".notice p:has(.badge:text-is('locality'))");
  assert.ok(places.endsWith(`A: Collocated (us-east-1), with a floor of 1.40 ms. B: ${label}, with a floor of ${floor}.`));
  assert.ok(floors.includes(`The round-trip floors differ: 1.40 ms in A, ${floor} in B.`), floors);
}

check("warns of a cross-region pair, and subtracts no floor", async () => {
  await assertDistant("far", "Cross-region: client in us-east-1, platform in eu-west-1 (77.0 ms median overhead)", "70.0 ms");
  const [a, b, , , verdict] = await cellsOf("1");
  assert.deepEqual([Math.round(parseFloat(a)), Math.floor(parseFloat(b)), verdict], [12, 80, "slower"]);
});

check("warns of a cross-cloud pair, and ranks each distance apart", async () => {
  await assertDistant("abroad", "Cross-cloud: client in aws us-east-1, platform in gcp us-east4", "4.00 ms");
  await open("pairs", "rankings?platform=Warehouse");
  const topologies = (await texts(".title .badge:nth-child(3)")).sort();
  assert.deepEqual(topologies, ["cloud, collocated", "cloud, cross-cloud", "cloud, cross-region"]);
});

run();
