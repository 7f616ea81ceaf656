import type { exportRun as exportNow } from "./export.js";
import type { startViewer as startNow } from "./server.js";

// A program that only runs jobs does not pay for loading a web server.
export const startViewer: typeof startNow = async (...given) => (await import("./server.js")).startViewer(...given);
export const exportRun: typeof exportNow = async (...given) => (await import("./export.js")).exportRun(...given);
