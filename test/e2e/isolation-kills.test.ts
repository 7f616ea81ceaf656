import { fileURLToPath } from "node:url";
import { undo } from "brood";
import { call } from "brood/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fullOnly, rounds } from "../support/extent.js";
import { commitAll, everyByte, git, gitState, lines, read } from "../support/repository.js";
import { scene, statuses } from "../support/scene.js";

const KILLS = rounds({ quick: 3, full: 6 });
const SEED = Number(process.env.CHAOS_SEED ?? 1);
const KILLER = fileURLToPath(new URL("../support/kill-in-merge.cjs", import.meta.url));
const ITEMS = [0, 2, 4, 6, 8, 10, 12, 14, 16, 18];

test.each([undefined, "review"])("every change lands exactly once across kills, with the branch %s", async (branch) => {
  fullOnly(branch !== undefined);
  // The edit holds its old text, so work that landed twice would show. It is tried until it is known to be made.
  const { command, cwd, options } = await scene(
    ({ item, results, text }) => {
      const edit = { file_path: "shared", old_string: `line ${item}\n`, new_string: `line ${item}\nby ${item}\n` };
      const seen = results.find(({ name }) => name === "Read")?.text;
      const look = call("Read", { file_path: "shared" });
      if (text.includes("was not merged")) throw new Error(`Item ${item} was sent back.`);
      if (seen === undefined || results.some(({ isError }) => isError))
        return { calls: [call("Bash", { command: `echo ${item} > own-${item}` }), look] };
      return seen.includes(`by ${item}\n`) ? "Done." : { calls: [call("Edit", edit), look] };
    },
    { files: { shared: lines(), items: ITEMS.join("\n") } },
  );
  commitAll(cwd);
  const before = { bytes: everyByte(cwd), head: gitState(cwd).files };
  const flags = "--items items --verify true --allow Bash --permission-mode acceptEdits --concurrency 3".split(" ");
  const first = ["map", "do {item}", ...flags, ...(branch ? ["--branch", branch] : [])];

  const moments = fc.sample(fc.noBias(fc.integer({ min: 2, max: 5 })), { seed: SEED, numRuns: KILLS });
  for (const [life, moment] of moments.entries()) {
    // Every other kill is aimed at a merge. Batches differ from run to run, so the work may end before the kills do.
    const aim = { KILL_AT: String(moment), KILL_COUNTS_FROM: life % 2 === 0 ? "writing" : "" };
    const env = { NODE_OPTIONS: `--require ${JSON.stringify(KILLER)}`, ...aim };
    const { code } = await command(life === 0 ? first : ["resume"], { env });
    expect(life < 2 ? [null] : [null, 0]).toContain(code);
  }
  const result = JSON.parse((await command(["resume", "--json"])).stdout);

  expect(statuses(result)).toEqual(ITEMS.map(() => "completed"));
  const show = (name: string) => (branch ? `${git(cwd, "show", `${branch}:${name}`)}\n` : read(cwd, name));
  expect(show("shared")).toBe(lines(Object.fromEntries(ITEMS.map((item) => [item, `line ${item}\nby ${item}`]))));
  for (const item of ITEMS) expect(show(`own-${item}`)).toBe(`${item}\n`);
  if (branch) expect(git(cwd, "rev-list", "--count", `main..${branch}`)).toBe(String(ITEMS.length));
  await undo(result.session_id, undefined, options);
  expect({ bytes: everyByte(cwd), head: gitState(cwd).files }).toEqual(before);
});
