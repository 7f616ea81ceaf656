import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    setupFiles: ["test/support/setup.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests wait on sockets and subprocesses, so a file for each core leaves the cores idle.
    maxWorkers: 3,
    // The build runs as users get it, untouched by vitest's transforms.
    server: { deps: { external: [/\/dist\//] } },
  },
});
