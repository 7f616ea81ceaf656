// Loaded ahead of the run's process. As that exits, writes what it used itself to the file that this URL names.
import { writeFileSync } from "node:fs";
import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  const { Relay } = await import("bullmq");
  const { publish, subscribe } = Object.getOwnPropertyDescriptors(Relay.prototype);
  const traffic = { messages: 0, bytes: 0 };
  const count = (data) => {
    traffic.messages++;
    traffic.bytes += Buffer.byteLength(JSON.stringify(data));
  };
  Relay.prototype.publish = function (topic, data, options) {
    count(data);
    return publish.value.call(this, topic, data, options);
  };
  Relay.prototype.subscribe = function (pattern, listener) {
    return subscribe.value.call(this, pattern, (message) => {
      count(message.data);
      return listener(message);
    });
  };
  process.on("exit", () => {
    const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
    const used = { ...traffic, ownCpuMs: (userCPUTime + systemCPUTime) / 1000, peakKiB: maxRSS };
    writeFileSync(new URL(import.meta.url).searchParams.get("to"), JSON.stringify(used));
  });
}
