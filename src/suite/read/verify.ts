import { dirname } from "node:path";
import { messageOf } from "../../base/errors.js";
import { compileSchema } from "../../tools/json-schema.js";
import { Programs } from "../../workspace/programs.js";
import type { Case } from "../suite.js";
import type { Reading } from "./reading.js";

export async function verifySchemas(reading: Reading): Promise<void> {
  for (const { schema, origin } of reading.schemas.values()) {
    await compileSchema(schema).catch((error: unknown) => reading.report(`${origin}: ${messageOf(error)}`));
  }
}

/** Turns each commit's name into its hash, so that a branch that moves during a run changes nothing. */
export async function pinCommits(cases: Case[], reading: Reading): Promise<void> {
  const byRepository = new Map<string, { git: { commit: string }; origin: string }[]>();
  for (const { workspace, origin } of cases) {
    if (!workspace.git) continue;
    const uses = byRepository.get(workspace.git.repository) ?? [];
    byRepository.set(workspace.git.repository, uses);
    uses.push({ git: workspace.git, origin });
  }
  if (byRepository.size === 0) return;

  const programs = new Programs(process.env as Record<string, string>);
  try {
    for (const [cwd, uses] of byRepository) {
      const input = uses.map(({ git }) => `${git.commit.replace(/\s/g, " ")}^{commit}\n`).join("");
      // Without a ceiling, a plain folder would pass for the repository that holds it.
      const env = { GIT_CEILING_DIRECTORIES: dirname(cwd), GIT_NO_LAZY_FETCH: "1" };
      try {
        const lines = (await programs.git(["cat-file", "--batch-check"], { cwd, env, input })).raw.split("\n");
        for (const [index, { git, origin }] of uses.entries()) {
          const hash = /^([\da-f]+) commit \d+$/.exec(lines[index] ?? "")?.[1];
          if (hash) git.commit = hash;
          else reading.report(`${origin}: ${cwd} has no commit ${git.commit}. Fetch it there first.`);
        }
      } catch (error) {
        reading.report(`${uses[0]?.origin}: ${cwd} cannot be read as a git repository: ${messageOf(error).trim()}`);
      }
    }
  } finally {
    await programs.close();
  }
}
