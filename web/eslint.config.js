import js from "@eslint/js";
import globals from "globals";

const readsMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...readsMarkup.map((property) => ({ property, message: "Source text must stay text." })),
      ],
    },
  },
];
