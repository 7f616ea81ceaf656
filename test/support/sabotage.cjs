// Preloaded into the command, to stage the faults that no model can cause: a thread that dies or hangs, and a full disk.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { isMainThread } = require("node:worker_threads");

const { writeSync, existsSync, rmSync } = fs;
const triggers = {
  EXIT: () => process.exit(1),
  HANG: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  HOARD() {
    for (const kept = []; ; ) kept.push(Array.from({ length: 1000 }, () => ({})));
  },
};

fs.writeSync = (fd, data, ...rest) => {
  const line = fd > 2 && Buffer.isBuffer(data) ? data.toString() : "";
  if (existsSync("disk-full") && line.includes(fs.readFileSync("disk-full", "utf8"))) {
    writeSync(fd, line.slice(0, 20));
    throw Object.assign(new Error("ENOSPC: no space left on device, write"), { code: "ENOSPC" });
  }
  const [, name, once] = /"type":"tool_start".*"(EXIT|HANG|HOARD)(-once)?"/.exec(line) ?? [];
  if (name && !isMainThread && (!once || existsSync("armed"))) {
    rmSync("armed", { force: true });
    triggers[name]();
  }
  return writeSync(fd, data, ...rest);
};
syncBuiltinESMExports();
