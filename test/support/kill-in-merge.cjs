// Preloaded into the command. It is killed just before the KILL_AT-th step that changes the journal's account of the
// copies, or a file of the user's. The count starts at the first record that holds KILL_COUNTS_FROM.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");

let stepsLeft = Number(process.env.KILL_AT);
let counting = false;
const step = () => counting && --stepsLeft === 0 && process.kill(process.pid, "SIGKILL");

const { writeSync } = fs;
fs.writeSync = (fd, data, ...rest) => {
  if (fd > 2 && Buffer.isBuffer(data) && data.includes('"type":"workspace"')) {
    counting ||= data.includes(process.env.KILL_COUNTS_FROM);
    step();
  }
  return writeSync(fd, data, ...rest);
};
const { rename } = fs.promises;
fs.promises.rename = (from, to) => {
  if (String(to).startsWith(`${process.cwd()}/`)) step();
  return rename(from, to);
};
syncBuiltinESMExports();
