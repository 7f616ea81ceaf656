// `npm start` runs the demo, and `npm start -- ARGS` the command, in the folder that npm was called from.
import "./ready.js";

process.chdir(process.env.INIT_CWD ?? ".");
if (process.argv.length === 2) process.argv.push("demo");
await import("../dist/cli.js");
