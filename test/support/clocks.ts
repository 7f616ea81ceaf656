import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, vi } from "vitest";
import { tempFolder } from "./folders.js";

const PRELOAD = fileURLToPath(new URL("./clock.cjs", import.meta.url));
const MIN_MOVED_MS = 60_000;

/** The wall clock of a command that is started with `env`. Its threads see a move a few milliseconds later. */
export function commandClock() {
  const file = join(tempFolder(), "clock");
  let passedMs = 0;
  function pass(ms: number) {
    passedMs += ms;
    writeFileSync(`${file}.new`, String(passedMs));
    renameSync(`${file}.new`, file);
  }
  pass(0);
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(PRELOAD)}`, CLOCK_FILE: file };
  return { env, pass, now: () => Date.now() + passedMs };
}

/** The clock by which a run in this process times children and outages. A move fires the long timers that fall due. */
export function runClock() {
  const { setTimeout, clearTimeout } = globalThis;
  const now = performance.now.bind(performance);
  const timers = new Map<unknown, { dueAt: number; fire: () => void }>();
  let passedMs = 0;
  const spies = [
    vi.spyOn(performance, "now").mockImplementation(() => now() + passedMs),
    vi.spyOn(globalThis, "setTimeout").mockImplementation((callback, ms = 0, ...rest) => {
      const fire = () => {
        globalThis.clearTimeout(timer);
        callback(...rest);
      };
      const timer = setTimeout(fire, ms);
      if (ms >= MIN_MOVED_MS) timers.set(timer, { dueAt: performance.now() + ms, fire });
      return timer;
    }),
    vi.spyOn(globalThis, "clearTimeout").mockImplementation((timer) => {
      timers.delete(timer);
      clearTimeout(timer);
    }),
  ];
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  return {
    pass(ms: number) {
      passedMs += ms;
      for (const { dueAt, fire } of timers.values()) if (dueAt <= performance.now()) fire();
    },
  };
}
