// Writes settings.schema.json from the schema that settings files are checked against.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: ["src/config/settings/schema.ts"],
  bundle: true,
  format: "esm",
  platform: "node",
  write: false,
});
const { settingsJsonSchema } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
writeFileSync(join(root, "settings.schema.json"), JSON.stringify(settingsJsonSchema(), null, 2));
execFileSync(join(root, "node_modules/.bin/biome"), ["format", "--write", "settings.schema.json"], { cwd: root });
