// What is measured: one suite, with every event read, as a progress bar would.
import { runSuite } from "brood";

const [suite, concurrency] = process.argv.slice(2);
const job = runSuite({ suite, concurrency: Number(concurrency), maxBudgetUsd: 10_000 });
let ended = 0;
for await (const event of job) if (event.type === "attempt_end") ended++;
console.log(JSON.stringify({ ended, passed: (await job.result).passed }));
