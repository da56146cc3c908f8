// For `make lint`. The rules come from beside the eslint that is running, wherever that is installed.
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";

const { configs } = createRequire(realpathSync(process.argv[1]))("@eslint/js");

export default [
  configs.recommended,
  {
    rules: {
      // tsc knows the browser's names, and checks this.
      "no-undef": "off",
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
];
