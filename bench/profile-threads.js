// Loaded ahead of a contender that is given Node flags. brood starts its threads with none, so a profiler would
// otherwise see the parent and no child.
import { syncBuiltinESMExports } from "node:module";
import threads from "node:worker_threads";

const profilerFlags = process.execArgv.filter((flag) => /^--(cpu|heap)-prof/.test(flag));

threads.Worker = class extends threads.Worker {
  constructor(file, options) {
    super(file, { ...options, execArgv: [...(options?.execArgv ?? []), ...profilerFlags] });
  }
};
syncBuiltinESMExports();
