import js from "@eslint/js";
import globals from "globals";

// Paths are from the top of the repository, where `npm run lint` starts eslint.
export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  {
    files: ["src/doors/console/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Markup comes from the templates." })),
      ],
    },
  },
  // The functions that a test hands to the page run in the browser.
  { files: ["tests/browser/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
