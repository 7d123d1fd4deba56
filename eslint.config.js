import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "web/client/types/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": ["error", { destructuring: "all" }] },
  },
  { files: ["compare/peers/bun.js"], languageOptions: { globals: { Bun: "readonly" } } },
  { files: ["compare/peers/**"], languageOptions: { globals: { Bun: "readonly" } } },
  // Browser tests hand functions to the page.
  { files: ["web/client/**", "web/pages/**", "web/tests/browser/**"], languageOptions: { globals: globals.browser } },
];
