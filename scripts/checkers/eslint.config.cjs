const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { files: ["lua/**"], languageOptions: { sourceType: "script", globals: globals.browser } },
  // Tests run in Node.js and hand functions to a page.
  { ignores: ["lua/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
