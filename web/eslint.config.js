import js from "@eslint/js";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["dist"] },
  js.configs.recommended,
  typescript.configs.strict,
  { rules: { eqeqeq: "error" } },
  {
    files: ["tests/**"],
    languageOptions: {
      globals: Object.fromEntries(
        ["process", "console", "document", "window", "performance", "requestAnimationFrame"].map(
          (name) => [name, "readonly"],
        ),
      ),
    },
  },
);
