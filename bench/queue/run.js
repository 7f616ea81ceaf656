// Measures runs through a queue, and exits with 1 if a goal is missed. Arguments choose among servers and parts.
import { startQueueServer } from "../../test/support/queue-servers.js";
import { costs, large, memory, ways } from "./costs.js";
import { scaling, turn } from "./goals.js";

const SERVERS = ["redis", "postgres"];
const PARTS = { scaling, turn, costs, memory, large, ways };

const wanted = process.argv.slice(2);
const known = [...SERVERS, ...Object.keys(PARTS)];
if (!wanted.every((name) => known.includes(name))) {
  console.error(`Name any of: ${known.join(", ")}.`);
  process.exit(2);
}

function chosenAmong(names) {
  const chosen = names.filter((name) => wanted.includes(name));
  return chosen.length > 0 ? chosen : names;
}

for (const kind of chosenAmong(SERVERS)) {
  const server = await startQueueServer(kind);
  try {
    for (const part of chosenAmong(Object.keys(PARTS))) {
      for (const [what, figure, isMet = true] of await PARTS[part](server.url)) {
        console.log(`${kind.padEnd(10)}${what.padEnd(46)}${figure}${isMet ? "" : "  MISSED"}`);
        if (!isMet) process.exitCode = 1;
      }
    }
  } finally {
    await server.close();
  }
}
