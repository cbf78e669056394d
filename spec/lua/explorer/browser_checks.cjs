// Run by browser_spec.lua.
/* global store, route */
const assert = require("node:assert/strict");
const fs = require("node:fs");
const http = require("node:http");
const { once } = require("node:events");
const { check, run, page, open, follow, texts, idOf, everyView, downloadCsv, readJson } = require("./browser.cjs");

check("shows cards with the client's badge, and loads no details for them", async (requests) => {
  await open("tour");
  assert.deepEqual(await texts(".card:first-child .badge"), [
    "Client: AWS us-east-1 (1.4ms floor)",
    "Collocated (us-east-1)",
    "Validated",
  ]);
  assert.equal(requests.filter((url) => url.includes("/data/")).length, 1);
  assert.equal(await page.locator(".card").count(), 24);
  await page.getByText("Show more (12 left)").click();
  assert.equal(await page.locator(".card").count(), 36);
});

check("filters and sorts, in an address that can be shared", async () => {
  await open("tour");
  await page.locator("[name=benchmark]").selectOption("TPC-H");
  await page.locator("[name=topology]").selectOption("local");
  await page.locator("[name=sort]").selectOption("time");
  const scores = ["95.1 ms", "190 ms", "285 ms", "No score"];
  assert.deepEqual(await texts(".score strong"), scores);
  await page.reload();
  assert.deepEqual(await texts(".score strong"), scores);
  await page.locator("[name=q]").fill("sqli 16.1");
  assert.deepEqual(await texts(".card h2 a"), ["SQLite"]);
  await follow(() => page.getByRole("link", { name: "Rankings" }).click());
  assert.deepEqual(await texts("tbody .rank"), ["2"]);
  await page.locator("[name=q]").fill("nothing like it");
  await follow(() => page.getByText("Clear the filters").click());
  assert.equal(await page.locator(".panel").count(), 4);
});

check("ranks like runs, with a failed one below them", async () => {
  await open("tour", "rankings?benchmark=TPC-H");
  assert.deepEqual(await texts(".panel:first-child tbody .number"), [
    "95.1 ms",
    "1.00×",
    "190 ms",
    "2.00×",
    "285 ms",
    "3.00×",
  ]);
  assert.deepEqual(await texts(".panel:first-child .unranked .badge"), ["Not ranked: queries failed"]);
  assert.deepEqual(await texts(".title .badge:nth-child(3)"), ["local", "cloud, collocated"]);
});

check("draws the floor to the scale of the queries, and gives the environment's provenance", async () => {
  await open("tour");
  await follow(() => page.locator(".card a").first().click());
  const middle = async (selector) => {
    const { x, width } = await page.locator(selector).first().boundingBox();
    return x + width / 2;
  };
  for (const [axis, scale] of [
    ["", Math.log],
    ["linear", Number],
  ]) {
    await page.locator("[name=axis]").selectOption(axis);
    const [first, last] = [await middle("tbody .dot"), await middle("tbody tr:last-child .dot")];
    const expected = first + ((last - first) * (scale(1.42) - scale(10.5))) / (scale(231) - scale(10.5));
    assert.ok(Math.abs((await middle("tbody .reference")) - expected) < 1.5);
  }
  assert.deepEqual(await texts(".panel:has(h2:text-is('Client link')) .badge"), ["region: observed"]);
  assert.deepEqual(await texts(".panel:has(h2:text-is('Deployment')) .warn"), ["inferred"]);
});

check("shows each stage of a load test, with its distribution and time series", async () => {
  await open("tour");
  await open("tour", `result/${await idOf("load")}`);
  assert.equal((await texts(".tiles dd"))[0], "3,000/s");
  await page.locator("[name=stage]").selectOption("1");
  assert.deepEqual((await texts(".tiles dd")).slice(0, 3), ["1,000/s", "1.00 ms", "9.00 ms"]);
  await page.waitForSelector(".column");
  assert.deepEqual(await texts(".column title"), [
    "1.00 ms to 1.15 ms: 1,995 requests",
    "17.8 ms to 20.5 ms: 5 requests",
  ]);
  const path = await page.locator("[aria-label='Requests a second'] .line").getAttribute("d");
  const zero = Number(await page.locator("[aria-label='Requests a second'] .grid").first().getAttribute("y1"));
  const [first, second] = [...path.matchAll(/,([\d.]+)/g)].map(([, y]) => zero - y);
  assert.ok(Math.abs(second / first - 3) < 0.001, "a point a third as long, with as many requests, is thrice as high");
});

check("plots history, and leads from a change to its comparison", async () => {
  await open("tour", "history?benchmark=TPC-H&topology=local");
  assert.deepEqual([await page.locator(".point").count(), await page.locator(".plot .cross").count()], [3, 1]);
  await follow(() => page.getByLabel("+200%: compare").click());
  assert.deepEqual(await texts(".verdict"), ["B is slower"]);
  await follow(() => page.getByText("Swap sides").click());
  assert.deepEqual(await texts(".verdict"), ["B is faster"]);
});

check("compares chosen runs, says what it left out, and refuses unlike ones", async () => {
  await open("tour", "compare");
  for (const [side, run] of [
    ["A", "old"],
    ["B", "broken"],
  ]) {
    await page.getByLabel(`A run for side ${side}`).focus();
    await page.getByLabel(`A run for side ${side}`).selectOption(await idOf(run));
    await follow(() => page.locator("form button").nth("AB".indexOf(side)).click());
  }
  assert.deepEqual(await texts(".verdict"), ["B is faster, leaving out 1 query"]);
  await open("tour", `compare?a=${await idOf("old")}&b=${await idOf("ssb1")}`);
  assert.deepEqual(await texts(".notice .badge"), ["benchmark", "scale"]);
  assert.equal(await page.locator("table").count(), 0);
});

check("marks differing answers and errors, and keeps the recorded baseline", async () => {
  await open("marked", "rankings");
  assert.deepEqual(await texts("tbody .badge.warn"), ["answers differ", "answers differ", "2.27% errors"]);
  assert.deepEqual(await texts("tbody .badge.good"), []);
  const [first, second] = [await idOf("first"), await idOf("second")];
  await open("marked", `result/${second}`);
  assert.match((await texts(".notice.warn"))[0], /different answer to: 1\..*1 of 44 requests/s);
  await open("marked", `compare?a=${second}&b=${first}`);
  assert.match((await texts(".verdict"))[0], /^B is slower in Q.* and 17 more; overall inconclusive, leaving out 1 query$/);
  assert.ok((await texts("tbody .outcome")).includes("slower"));
  assert.equal(await page.getByText("A is the baseline").count(), 1);
});

check("shows what benchbox compare prints", async () => {
  const [a, b] = ["a", "b"].map((name) => readJson(`real/${name}.json`).run.id);
  await open("real", (await everyView("real", a, b)).at(-1));
  const { queries, geometric_means, warnings } = readJson("printed.json");
  const verdicts = [...geometric_means, ...queries].map(({ verdict }) => verdict);
  assert.deepEqual(
    (await texts("tbody .outcome")).map((text) => text.split(":")[0]),
    verdicts,
  );
  assert.ok(warnings.length > 0);
  assert.deepEqual(
    await texts(".notice p"),
    warnings.map(({ code, message }) => `${code} ${message}`),
  );
});

check("keeps a bundle's text as text, in every view and in CSV", async () => {
  const name = readJson("hostile/a.json").platform.name;
  const cell = `"'${name.replaceAll('"', '""')}"`;
  for (const view of await everyView("hostile", "a", "b")) {
    await open("hostile", view);
    assert.ok((await page.locator("main").textContent()).includes(name), view);
    assert.equal(await page.locator("img").count(), 0);
  }
  assert.ok((await downloadCsv()).includes(`\r\n${cell},"ms",10.5,10.5,1,`));
  await open("hostile");
  assert.ok((await downloadCsv()).includes(`,${cell},1,${cell},"'@a","' +1",`));
});

async function assertDrawsAll(site) {
  await open(site);
  const faults = await page.evaluate(async () => {
    const [found, main] = [[], document.querySelector("main")];
    await Promise.all(store.results.map(store.detail));
    const views = store.results.flatMap((result) => [
      route.detail(result),
      route.compare([store.results[0]], [result]),
    ]);
    for (const hash of ["#/rankings", "#/history", ...views]) {
      const changed = new Promise((resolve) => new MutationObserver(resolve).observe(main, { childList: true }));
      location.hash = hash;
      await changed;
      if (/NaN|undefined|Infinity|\[object|Nothing to show/.test(main.textContent)) found.push(main.textContent);
    }
    return found;
  });
  assert.deepEqual(faults, []);
}

check("draws every bundle that the build took, however odd", () => assertDrawsAll("spoiled"));
check("draws real serial runs, load tests and comparisons", () => assertDrawsAll("real"));
check("draws upstream's bundles", () => assertDrawsAll("upstream"));

check("fits a phone's width", async () => {
  await page.setViewportSize({ width: 360, height: 700 });
  for (const [site, a, b] of [
    ["tour", "near", "old"],
    ["hostile", "a", "b"],
  ]) {
    for (const view of await everyView(site, a, b)) {
      await open(site, view);
      const overflow = await page.$$eval("html, .table", (all) =>
        all.map((each) => each.scrollWidth - each.clientWidth),
      );
      assert.equal(Math.max(...overflow), 0, `${site} ${view}`);
    }
  }
});

check("can be used with the keyboard alone", async () => {
  await open("tour", "results?topology=local&status=ranked");
  await page.keyboard.press("/");
  await page.keyboard.type("tpc-h");
  const focused = (selector) => page.evaluate((selector) => document.activeElement.matches(selector), selector);
  for (const [selector, key] of [
    [".card input", "Space"],
    [".card input", "Space"],
    ["#tray a", "Enter"],
  ]) {
    for (let tabs = 0; tabs === 0 || (tabs < 20 && !(await focused(selector))); tabs++)
      await page.keyboard.press("Tab");
    await page.keyboard.press(key);
  }
  await page.waitForSelector(".verdict");
  assert.deepEqual(await texts(".side .run > div > a"), ["PostgreSQL", "SQLite"]);
  assert.ok(await focused("main"));
});

check("follows the system's theme until one is chosen", async () => {
  const isDark = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
  await open("tour");
  assert.equal(await isDark(), false);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.equal(await isDark(), true);
  await page.locator("#theme").click();
  await page.reload();
  assert.equal(await isDark(), false);
});

check("explains a link that leads nowhere", async () => {
  for (const view of ["result/gone", "compare?a=__proto__&b=x", "constructor"]) {
    await open("tour", view);
    assert.match(await page.locator(".heading").textContent(), /This site has no/);
  }
});

check("works in a folder of a web host", async () => {
  const server = http.createServer((request, response) => {
    const path = new URL(request.url, "http://host").pathname.replace(/\/$/, "/index.html");
    const type = { html: "text/html", css: "text/css", js: "text/javascript" }[path.split(".").pop()];
    response.setHeader("Content-Type", type).end(fs.readFileSync(`.${path}`));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  await page.goto(`http://127.0.0.1:${server.address().port}/sites/tour/`);
  await follow(() => page.locator(".card a").first().click());
  assert.deepEqual(await texts("h1"), ["TPC-H on Warehouse"]);
});

check("returns to the same place with Back, and after a reload", async () => {
  const top = () => page.evaluate(() => scrollY);
  for (const [view, item, count] of [
    ["results", ".card h2 a", 36],
    ["rankings?benchmark=ssb", "tbody .name a", 30],
  ]) {
    await open("tour", view);
    assert.equal(await top(), 0);
    await page.locator(".more:visible").click();
    await page.locator(item).last().scrollIntoViewIfNeeded();
    const left = await top();
    await follow(() => page.locator(item).last().click());
    assert.deepEqual([left > 500, await top()], [true, 0]);
    await follow(() => page.goBack());
    assert.deepEqual([await page.locator(item).count(), await top()], [count, left]);
    await page.reload();
    await page.waitForSelector(item);
    assert.deepEqual([await page.locator(item).count(), await top()], [count, left]);
  }
});

run();
