// A program that does through the library what the command does: it reads every event, and prints the result.
import { readFileSync } from "node:fs";
import { map, resume, run, runSuite } from "brood";

const { call, ...given } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const options = { ...given, settingSources: ["user"] };
const job = call === "resume" ? resume("last", options) : { map, run, runSuite }[call](options);
let last;
for await (const event of job) last = event;
console.log(JSON.stringify(last));
