// Bundles src/ into dist/. Every worker thread pays for its imports again, and one bundle loads several times faster
// than the hundreds of files that it replaces.
import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = join(root, "dist");
rmSync(outdir, { recursive: true, force: true });

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    index: "src/index.ts",
    cli: "src/cli/main.ts",
    thread: "src/worker/thread.ts",
    testing: "src/testing/index.ts",
  },
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  metafile: true,
  // Source without comments is ASCII, which V8 holds in half the memory, once in every thread.
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: "none",
  // These find files of their own at run time, or are large and seldom loaded.
  external: [
    "piscina",
    "bullmq",
    "ioredis",
    "pg",
    "@vscode/ripgrep",
    "@modelcontextprotocol/client",
    "turndown",
    "unpdf",
    "@opentelemetry/sdk-trace-base",
    "@opentelemetry/resources",
    "@opentelemetry/exporter-*",
  ],
  // Some packages name a build for browsers, which esbuild cannot follow, as their main one.
  mainFields: ["module", "main"],
  // CommonJS dependencies call require and read __filename, which an ES module lacks.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url), __filename = import.meta.filename;',
  },
  logLevel: "warning",
});
chmodSync(join(outdir, "cli.js"), 0o755);

// The viewer puts these two files inside its page. esbuild escapes whatever would end their elements early.
const page = await build({
  absWorkingDir: root,
  entryPoints: [
    { in: "src/viewer/page/main.tsx", out: "viewer-page" },
    { in: "src/viewer/page/styles/index.css", out: "viewer-page" },
  ],
  outdir,
  bundle: true,
  minify: true,
  target: "es2023",
  metafile: true,
  legalComments: "none",
  logLevel: "warning",
});

const inputs = Object.keys({ ...metafile.inputs, ...page.metafile.inputs });
const bundled = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const licences = [...bundled].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(root, folder, "package.json"), "utf8"));
  const files = readdirSync(join(root, folder)).filter((file) => /^(licen[sc]e|notice)/i.test(file));
  return [
    `${name} ${version} (${license})`,
    ...files.map((file) => readFileSync(join(root, folder, file), "utf8")),
  ].join("\n\n");
});
writeFileSync(join(outdir, "THIRD-PARTY-LICENCES.txt"), licences.join(`\n\n${"-".repeat(80)}\n\n`));

execFileSync(join(root, "node_modules/.bin/tsc"), ["--emitDeclarationOnly", "--noCheck"], {
  cwd: root,
  stdio: ["ignore", 2, 2],
});
writeFileSync(join(outdir, ".built"), "");
