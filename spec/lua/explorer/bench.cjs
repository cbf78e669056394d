// Run by scripts/bench-explorer, with the command's path and a count of bundles.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { launch } = require("./chromium.cjs");

const REPEATS = 5;
const [benchbox, count] = [path.resolve(process.argv[2]), Number(process.argv[3])];
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

function makeBundles() {
  const original = execFileSync(benchbox, ["tpch", "-o", "-"], {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "ignore"],
  });
  fs.mkdirSync("bundles");
  for (let index = 0; index < count; index++) {
    const bundle = JSON.parse(original);
    bundle.run.id = index.toString(16).padStart(8, "0");
    bundle.run.timestamp = new Date(Date.UTC(2026, 0, 1) + index * 36e5).toISOString();
    bundle.platform.name = `Platform ${index % 7}`;
    bundle.queries.forEach((row, place) => {
      row.ms = Number((row.ms * (1 + (index % 7) + Math.sin(index * place) / 5)).toFixed(6));
    });
    fs.writeFileSync(`bundles/${index}.json`, JSON.stringify(bundle, null, 2));
  }
  console.log(
    `${count} bundles of ${Math.round(original.length / 1000)} kB, on ${os.cpus().length} of ${os.cpus()[0].model}`,
  );
}

function timeBuild(title, folderFor) {
  const script = 'TIMEFORMAT="%R %U %S"; { time "$0" explore bundles -o "$1" >/dev/null; } 2>&1';
  const runs = Array.from({ length: REPEATS }, (_, repeat) =>
    execFileSync("bash", ["-c", script, benchbox, folderFor(repeat)], { encoding: "utf8" })
      .split(" ")
      .map(Number),
  );
  const [wall, cpu] = [median(runs.map(([real]) => real)), median(runs.map(([, user, system]) => user + system))];
  console.log(`${title.padEnd(14)}${wall.toFixed(2)} s, with ${cpu.toFixed(2)} s of CPU`);
}

// From the start of navigation to the first frame after the view's content is in the page, with nothing cached.
async function timeOpening(browser, address, selector) {
  const page = await browser.newPage();
  await page.addInitScript((selector) => {
    window.opened = new Promise((resolve) => {
      const painted = () => setTimeout(() => resolve(performance.now()));
      const poll = () => (document.querySelector(selector) ? painted() : requestAnimationFrame(poll));
      poll();
    });
  }, selector);
  await page.goto(address);
  const ms = await page.evaluate("window.opened");
  await page.close();
  return ms;
}

async function main() {
  process.chdir(fs.mkdtempSync(path.join(os.tmpdir(), "explorer-")));
  makeBundles();
  console.log(`Medians of ${REPEATS}:`);
  timeBuild("build", (repeat) => `site${repeat}`);
  timeBuild("rebuild", () => "site0");
  const [a, b] = fs.readdirSync("site0/data").map((name) => path.basename(name, ".js"));
  const browser = await launch();
  for (const [view, selector] of [
    ["results", ".card"],
    ["rankings", ".bar"],
    ["history", ".point"],
    [`result/${a}`, ".dot"],
    [`compare?a=${a}&b=${b}`, ".dot"],
  ]) {
    const [address, times] = [`${pathToFileURL("site0/index.html")}#/${view}`, []];
    while (times.length < REPEATS) times.push(await timeOpening(browser, address, selector));
    console.log(`${`open ${/^\w+/.exec(view)}`.padEnd(14)}${(median(times) / 1000).toFixed(2)} s`);
  }
  await browser.close();
  console.log(`The index is ${Math.round(fs.statSync("site0/data/index.js").size / 1000)} kB.`);
}

main();
