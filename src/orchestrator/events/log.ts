import { destination, type Level, pino, stdTimeFunctions } from "pino";
import type { Settings } from "../../config/options.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { RunEvent } from "./events.js";

const LEVELS: Partial<Record<RunEvent["type"], Level>> = {
  warning: "warn",
  retry: "warn",
  run_start: "info",
  agent_start: "info",
  agent_end: "info",
  compaction: "info",
  question: "info",
  answer: "info",
  merge: "info",
  notice: "info",
  limits: "info",
  result: "info",
  agent_status: "debug",
  request_start: "debug",
  usage: "debug",
  tool_call: "debug",
  tool_result: "debug",
};

/** Fields that the transcripts hold already, and that would make the log as large as they are. */
const BULKY = new Set(["type", "input", "agents", "result", "permission_denials"]);

export interface RunLog {
  write(event: RunEvent): void;
  close(): void;
}

export function openLog(dir: string, level: Settings["logLevel"]): RunLog {
  const file = destination({ dest: runPaths.log(dir), sync: true, mode: 0o600 });
  let broken = false;
  // A full disk is met, and reported, where it matters: at the next record.
  file.on("error", () => {
    broken = true;
  });
  const logger = pino({ level, base: { pid: process.pid }, timestamp: stdTimeFunctions.isoTime }, file);
  return {
    write(event) {
      const failed = (event.type === "agent_end" || event.type === "result") && event.status === "failed";
      const eventLevel = failed ? "error" : LEVELS[event.type];
      if (broken || !eventLevel || !logger.isLevelEnabled(eventLevel)) return;
      const fields = Object.entries(event).filter(
        ([name]) => !BULKY.has(name) && !(name === "summary" && event.type === "agent_end"),
      );
      logger[eventLevel](Object.fromEntries(fields), event.type);
    },
    close: () => file.destroy(),
  };
}
