# Headless Chromium, driven by Playwright, for the Results Explorer's page.

group_install() {
  command -v chromium >/dev/null || apt_packages chromium
  npm_packages browser playwright-core@1.64.1
  conda_packages browser-node nodejs=22.22.3 # Playwright refuses the Node.js 18 of Debian 12.
}

group_environment() {
  export BENCHBOX_PLAYWRIGHT=$BENCHBOX_CACHE/browser/node_modules/playwright-core
  export BENCHBOX_TEST_NODE=$BENCHBOX_CACHE/browser-node/bin/node
}
