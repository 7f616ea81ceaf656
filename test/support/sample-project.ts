import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { call, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import { commitAll } from "./repository.js";
import { scene } from "./scene.js";

export const SOURCES = {
  "src/price.js": "export const price = (count) => count * 3;\n",
  "src/rules/tax.js": "export const tax = (amount) => amount / 2;\n",
  "src/total.js": `import { price } from "./price";
import { tax } from "./rules/tax";
export const total = (count) => price(count) + tax(price(count));
`,
};

const FILES = {
  ...SOURCES,
  ".gitignore": "node_modules/\n",
  // Or npm would ask its registry for news.
  ".npmrc": "update-notifier=false\n",
  "package.json": JSON.stringify({ scripts: { test: "node test.js" } }),
  "test.js": `const options = { entryPoints: ["./src/total"], bundle: true, format: "cjs", write: false };
eval(require("esbuild").buildSync(options).outputFiles[0].text);
require("node:assert").equal(module.exports.total(2), 9);
`,
};

/** Renames its file, types the parameter, and runs the tests. */
function convert({ item = "", turn, results: [result] }: ScriptedRequest): ScriptedReply {
  if (result?.isError) throw new Error(`${result.name} failed: ${result.text}`);
  const file_path = item.replace(/js$/, "ts");
  const parameter = /\((\w+)\) =>/.exec(result?.text ?? "")?.[1];
  const step = [
    call("Bash", { command: `mv ${item} ${file_path}` }),
    call("Read", { file_path }),
    call("Edit", { file_path, old_string: `(${parameter}) =>`, new_string: `(${parameter}: number): number =>` }),
    call("Bash", { command: "npm test" }),
  ][turn];
  return step ? { calls: [step] } : "Converted.";
}

/** A JavaScript project whose tests need an ignored dependency, and children that convert it to TypeScript. */
export async function conversionScene() {
  const stage = await scene(convert, { files: FILES });
  mkdirSync(join(stage.cwd, "node_modules"));
  const esbuild = fileURLToPath(new URL("../../node_modules/esbuild", import.meta.url));
  symlinkSync(esbuild, join(stage.cwd, "node_modules/esbuild"));
  commitAll(stage.cwd);
  return stage;
}
