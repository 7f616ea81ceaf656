// Preloaded into every thread of a command, so that a test can move its clock on by writing to the file CLOCK_FILE.
const { readFileSync } = require("node:fs");

const LEAST_MOVED_MS = 10_000;
const { now } = Date;
const { setTimeout, clearTimeout } = globalThis;
const watches = new WeakMap();

// Read between tasks, so that the clock never jumps while a delay is being worked out.
const readPassedMs = () => Number(readFileSync(process.env.CLOCK_FILE, "utf8"));
let passedMs = readPassedMs();
setInterval(() => (passedMs = readPassedMs()), 5).unref();

Date.now = () => now() + passedMs;
const sinceStart = performance.now.bind(performance);
performance.now = () => sinceStart() + passedMs;

globalThis.setTimeout = (callback, ms, ...rest) => {
  const timer = setTimeout(callback, ms, ...rest);
  if (!(ms >= LEAST_MOVED_MS)) return timer;
  const dueAt = Date.now() + ms;
  const watch = setInterval(() => {
    if (Date.now() < dueAt) return;
    globalThis.clearTimeout(timer);
    callback(...rest);
  }, 5);
  watches.set(timer, watch.unref());
  return timer;
};

globalThis.clearTimeout = (timer) => {
  clearInterval(watches.get(timer));
  clearTimeout(timer);
};
