// Starts the Chromium on PATH, headless. scripts/groups/browser.sh provides Playwright.
const { execFileSync } = require("node:child_process");
const { chromium } = require(process.env.BENCHBOX_PLAYWRIGHT);

exports.launch = () =>
  chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });
