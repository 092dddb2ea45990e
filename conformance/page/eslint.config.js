import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  // The tests send functions to the browser, so they have its globals too.
  {
    files: ["conformance/**/*.js"],
    languageOptions: { globals: { ...globals.nodeBuiltin, ...globals.browser } },
  },
  { files: ["src/**/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
];
