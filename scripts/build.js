// Bundles src/ into dist/. Every worker thread pays for its imports again, and one bundle loads several times faster
// than the hundreds of files that it replaces.
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { build as rolldown } from "rolldown";
import { writePublicTypes } from "./public-types.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = join(root, "dist");
rmSync(outdir, { recursive: true, force: true });

const manifestIn = (folder) => JSON.parse(readFileSync(join(root, folder, "package.json"), "utf8"));

// What users install is left out of the bundles, and all else is in them.
const INSTALLED = Object.keys(manifestIn(".").dependencies);

/**
 * The SDKs gather headers in the global `Headers`, and touching that loads all of Node's `fetch`: a tenth of start-up.
 * test/cli/speed-patches.test.ts fails if this stops working.
 */
const lightHeaders = {
  name: "light-headers",
  transform(code, id) {
    if (id.includes("/headers-polyfill/")) return code.replaceAll("globalThis.Headers", "undefined");
    const gathersHeaders = /\/(@anthropic-ai\/sdk|openai)\/internal\/headers\.mjs$/.test(id);
    return gathersHeaders ? `import { Headers } from "headers-polyfill";${code}` : null;
  },
};

/** Each file costs the loader as much as a good deal of code. Unlike esbuild, rolldown can be told to keep code together. */
async function bundle(input, { groups = [], apart = [] } = {}) {
  const { output } = await rolldown({
    cwd: root,
    input,
    platform: "node",
    plugins: [lightHeaders],
    external: (id) => [...INSTALLED, ...apart].some((name) => id === name || id.startsWith(`${name}/`)),
    // Some packages name a build for browsers as their main one.
    resolve: { mainFields: ["module", "main"] },
    // CommonJS dependencies read __filename, which an ES module lacks.
    transform: { target: "node20.19", define: { __filename: "import.meta.filename" } },
    preserveEntrySignatures: "allow-extension",
    output: {
      dir: outdir,
      codeSplitting: { groups },
      // V8 holds ASCII source in half the memory, once in every thread.
      charset: "ascii",
      comments: false,
      minify: { compress: false, mangle: false, codegen: { removeWhitespace: true } },
    },
  });
  return output.flatMap(({ moduleIds = [] }) => moduleIds.map((id) => relative(root, id)));
}

/** Of the modules that an entry loads at once, all but those whose path matches. */
const atStart = (name, but) => ({ name, tags: ["$initial"], test: (id) => !but.test(relative(root, id)) });

const modules = await Promise.all([
  bundle({ cli: "src/cli/bin.ts" }, { apart: ["./main.js"] }),
  bundle(
    { index: "src/index.ts", main: "src/cli/main.ts" },
    {
      groups: [
        atStart("library", /^src.cli.|node_modules.commander./),
        // The entry awaits its command, so what a command loads later must not import from it.
        atStart("command", /^src.cli.main\.ts$/),
      ],
    },
  ),
  bundle({ thread: "src/worker/thread.ts" }),
  bundle({ "sandbox-thread": "src/workflow/sandbox-thread.ts" }),
  bundle({ testing: "src/testing/index.ts" }),
]);
chmodSync(join(outdir, "cli.js"), 0o755);
// QuickJS looks for this beside its own code.
const quickJs = fileURLToPath(import.meta.resolve("@jitl/quickjs-wasmfile-release-sync/wasm"));
copyFileSync(quickJs, join(outdir, basename(quickJs)));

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

// Only CommonJS can be loaded in the middle of a function on every Node. package.json names it `#string-width`.
const width = await build({
  absWorkingDir: root,
  entryPoints: ["string-width"],
  outfile: join(outdir, "string-width.cjs"),
  bundle: true,
  platform: "node",
  metafile: true,
});

const inputs = [...modules.flat(), ...Object.keys({ ...page.metafile.inputs, ...width.metafile.inputs })];
const bundled = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const licences = [...bundled]
  .sort((a, b) => a.localeCompare(b))
  .map((folder) => {
    const { name, version, license } = manifestIn(folder);
    const files = readdirSync(join(root, folder)).filter((file) => /^(licen[sc]e|notice)/i.test(file));
    return [
      `${name} ${version} (${license})`,
      ...files.map((file) => readFileSync(join(root, folder, file), "utf8")),
    ].join("\n\n");
  });
writeFileSync(join(outdir, "THIRD-PARTY-LICENCES.txt"), licences.join(`\n\n${"-".repeat(80)}\n\n`));

writePublicTypes(root);
writeFileSync(join(outdir, ".built"), "");
