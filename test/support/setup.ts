import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, vi } from "vitest";

// No test may reach a real account, a real proxy or the developer's own files.
for (const name of Object.keys(process.env)) {
  if (
    /^(ANTHROPIC|OPENAI|GEMINI|GOOGLE|DEEPSEEK|MISTRAL|OPENROUTER|OLLAMA|AWS|AZURE|BROOD|OTEL)_|^(CLAUDE|G?CLOUD)|_proxy$/i.test(
      name,
    )
  )
    delete process.env[name];
}
const home = mkdtempSync(join(tmpdir(), "brood-home-"));
process.env.HOME = home;
afterAll(() => {
  // The next file may run in this process.
  vi.restoreAllMocks().unstubAllEnvs();
  rmSync(home, { recursive: true, force: true });
});

fc.configureGlobal({ seed: 20_270_102 });
