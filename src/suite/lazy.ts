import type { loadSuite as loadNow } from "./read/load.js";

// A program that runs no suite does not pay for loading the parsers of its formats.
export const loadSuite: typeof loadNow = async (...given) => (await import("./read/load.js")).loadSuite(...given);
