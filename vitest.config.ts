import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { IS_FULL, leftOutReporter } from "./test/support/left-out.js";

/**
 * In the quick form most files share a process, which saves loading brood and warming it up for each. A file has its own if
 * it replaces a module or a clock, if it watches threads start, or if it starts many programs, which costs more the more
 * memory the process has come to hold.
 */
const NEEDS_OWN_PROCESS =
  /vi\.mock|useFakeTimers|process, "worker"|\/(clocks|repository(-scene)?|project|fleet|browser)\.js"|sabotage/;

const root = import.meta.dirname;
const files = readdirSync(join(root, "test"), { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".test.ts"))
  .map((path) => `test/${path}`);
const alone = files.filter((path) => NEEDS_OWN_PROCESS.test(readFileSync(join(root, path), "utf8")));

// Node reads these certificates at every start, and no test reaches a host that needs them.
delete process.env.NODE_EXTRA_CA_CERTS;

export default defineConfig({
  test: {
    // They run in the order of their names, so the slow files come first.
    projects: [
      { extends: true, test: { name: "alone", include: alone } },
      { extends: true, test: { name: "shared", include: ["test/**/*.test.ts"], exclude: alone, isolate: IS_FULL } },
    ],
    setupFiles: ["test/support/setup.ts"],
    reporters: ["default", leftOutReporter],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests wait on sockets and subprocesses, so a file for each core leaves the cores idle.
    maxWorkers: 4,
    // The build runs as users get it, untouched by vitest's transforms.
    server: { deps: { external: [/\/dist\//] } },
  },
});
