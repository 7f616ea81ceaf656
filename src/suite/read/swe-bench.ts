import { join } from "node:path";
import { statOf } from "../../config/files/text-file.js";
import type { Draft } from "./cases.js";
import type { Reading } from "./reading.js";
import type { Fields, Value } from "../../config/data/value.js";

/** Takes four fields only, so that the patches, tests and hints can never reach a prompt. */
export function sweBenchDraft(at: Value, fields: Fields, { repos }: Reading): Draft {
  const need = (key: string): string => fields.get(key)?.text(key) ?? at.fail(`this SWE-bench instance has no ${key}.`);
  const [repo, commit] = [need("repo").trim(), need("base_commit").trim()];
  if (!/^\w[\w.-]*\/\w[\w.-]*$/.test(repo)) at.fail(`repo must be owner/name, not ${JSON.stringify(repo)}.`);
  if (repos === undefined)
    at.fail("SWE-bench instances need --repos, the folder that holds a clone of each repository.");

  const names = [repo, repo.replace("/", "__"), repo.slice(repo.indexOf("/") + 1)];
  const repository = names.map((name) => join(repos, name)).find(isRepository);
  if (!repository) at.fail(`${repos} has no clone of ${repo}. Put one at any of ${names.join(", ")}.`);
  return {
    at,
    id: need("instance_id"),
    prompt: need("problem_statement"),
    vars: new Map(Object.entries({ repo, base_commit: commit })),
    fields: new Map(),
    workspace: { git: { repository, commit }, files: {} },
    isSweBench: true,
  };
}

function isRepository(path: string): boolean {
  return [".git", "HEAD"].some((name) => statOf(join(path, name)));
}
