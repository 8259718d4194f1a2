// For each line of standard input, a JSON list of scripts, prints the milliseconds that a warm ESLint takes over one.
import { createInterface } from "node:readline";
import js from "@eslint/js";
import { ESLint } from "eslint";
import floating from "eslint-plugin-no-floating-promise";
import known from "globals";

// Mindcraft lints with the recommended rules and these two, and the globals of both Node and a browser.
const plugins = { floating }, rules = { semi: "error", "floating/no-floating-promise": "error" };
const globals = { ...known.browser, ...known.node, bot: "readonly", world: "readonly", log: "readonly" };
const linter = new ESLint({
  overrideConfigFile: true,
  overrideConfig: [js.configs.recommended, { plugins, rules, languageOptions: { globals } }],
});

for await (const line of createInterface({ input: process.stdin })) {
  const scripts = JSON.parse(line), start = performance.now();
  for (const script of scripts) {
    const [{ messages }] = await linter.lintText(`export async function main() {\n${script}\n}`);
    if (messages.length) throw new Error(messages[0].message);
  }
  console.log((performance.now() - start) / scripts.length);
}
