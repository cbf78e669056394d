// What the files of browser checks share. They run in the folder that holds their sites, as sites/NAME.
/* global store, route */
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { pathToFileURL } = require("node:url");
const { launch } = require("./chromium.cjs");

const checks = new Map();
const check = (name, body) => checks.set(name, body);
const readJson = (path) => JSON.parse(fs.readFileSync(path, "utf8"));
let tab;
/** The tab of the check that is running. */
const page = new Proxy({}, { get: (_, name) => (typeof tab[name] === "function" ? tab[name].bind(tab) : tab[name]) });

/** A plot is drawn a frame after its view, once it has a width. */
const drawn = () => page.waitForFunction(() => route.shown === location.hash && !document.querySelector(".plot:empty"));
const texts = (selector) => page.locator(selector).allTextContents();
const idOf = (run) => page.evaluate((run) => store.results.find((result) => result.run_id === run).result_id, run);
const addressOf = (site) => `${pathToFileURL(`sites/${site}/index.html`)}`;

async function open(site, view = "results") {
  await page.goto(`${addressOf(site)}#/${view}`);
  await drawn();
}

async function follow(action) {
  const before = page.url();
  await action();
  await page.waitForURL((url) => url.href !== before);
  await drawn();
}

async function everyView(site, a, b) {
  await open(site);
  const [first, second] = [await idOf(a), await idOf(b)];
  return ["results", "rankings", "history", `result/${first}`, `result/${second}`, `compare?a=${first}&b=${second}`];
}

async function downloadCsv() {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download CSV").click()]);
  return fs.readFileSync(await download.path(), "utf8");
}

/** A new tab for each check would cost more than the checks do. */
async function resetTab() {
  if (page.url() !== "about:blank") await page.evaluate(() => localStorage.clear());
  await page.goto("about:blank");
  await page.setViewportSize({ width: 1280, height: 720 });
  await page.emulateMedia({ colorScheme: "light" });
}

// Every check also fails on an error in the page, and on a request for anything but the site's own files.
async function outcomeOf(browser, body) {
  const [requests, errors] = [[], []];
  const listeners = Object.entries({
    request: (request) => requests.push(request.url()),
    pageerror: (error) => errors.push(error.stack),
    console: (message) => errors.push(message.text()),
  });
  tab ??= await browser.newPage();
  page.setDefaultTimeout(120_000);
  for (const [event, listener] of listeners) page.on(event, listener);
  try {
    await body(requests);
    assert.deepEqual([...errors, ...requests.filter((url) => !url.includes("/sites/"))], []);
    for (const [event, listener] of listeners) page.off(event, listener);
    await resetTab();
    return true;
  } catch (error) {
    await page.close();
    tab = null;
    return [error.stack.slice(0, 3000), ...errors].join("\n");
  }
}

/** Runs the checks, or those whose names hold the script's argument. Prints, for each, true or what went wrong. */
async function run() {
  const [browser, outcomes] = [await launch(), {}];
  for (const [name, body] of checks) {
    if (name.includes(process.argv[2] ?? "")) outcomes[name] = await outcomeOf(browser, body);
  }
  await browser.close();
  console.log(JSON.stringify(outcomes));
}

module.exports = { check, run, page, open, follow, drawn, texts, idOf, everyView, downloadCsv, readJson };
