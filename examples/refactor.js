// Converts the JavaScript files of the repository that it is run in, one child a file. Only work that passes lands.
import { map } from "brood";

const [glob = "src/**/*.js", verify = "npm test"] = process.argv.slice(2);

const job = map({
  prompt: "Convert {item} to TypeScript: rename it to .ts, add types, and keep its behaviour.",
  glob,
  verify,
  permissionMode: "acceptEdits",
  maxBudgetUsd: 5,
});
for await (const event of job) {
  if (event.type === "merge") console.error(`${event.agentId}: ${event.outcome}`);
}

const { agents, errors = [], is_error, session_id } = await job.result;
for (const { item, status, files_changed, isolation } of agents.slice(1)) {
  const kept = isolation?.unmerged?.branch;
  console.log(`${item} ${status}: ${kept ? `its work is on ${kept}` : files_changed.join(", ") || "no change"}`);
}
for (const error of errors) console.log(error);
console.log(`\nReview: brood diff ${session_id}\nTake back: brood undo ${session_id}`);
process.exitCode = is_error ? 1 : 0;
