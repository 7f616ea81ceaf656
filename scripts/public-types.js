// Writes dist/types: the declarations that the package's entries reach, and no others.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const SPECIFIER = /(?<=\bfrom |\bimport ?\(?)"([^"]+)"/g;

export function writePublicTypes(root) {
  const [all, outdir, zod] = ["dist/all-types", "dist/types", "node_modules/zod"].map((path) => join(root, path));
  const flags = ["--emitDeclarationOnly", "--noCheck", "--stripInternal", "--outDir", all];
  execFileSync(join(root, "node_modules/.bin/tsc"), flags, { cwd: root, stdio: ["ignore", 2, 2] });

  // Many public types are inferred from schemas. zod is bundled, not installed, so its declarations come along.
  const placeOf = (file) =>
    file.startsWith(all) ? join(outdir, relative(all, file)) : join(outdir, "zod", relative(zod, file));
  const reached = new Set(["index.d.ts", "testing/index.d.ts"].map((entry) => join(all, entry)));
  for (const file of reached) {
    const place = placeOf(file);
    const text = readFileSync(file, "utf8").replace(SPECIFIER, (quoted, name) => {
      if (name.startsWith(".")) reached.add(join(dirname(file), name.replace(/\.js$/, ".d.ts")));
      if (name !== "zod") return quoted;
      reached.add(join(zod, "index.d.ts"));
      return `"./${relative(dirname(place), join(outdir, "zod/index.js"))}"`;
    });
    mkdirSync(dirname(place), { recursive: true });
    writeFileSync(place, text);
  }
  rmSync(all, { recursive: true });
}
