export { call } from "./script.js";
export { startScriptedServer } from "./server.js";
export type * from "./types.js";
export type * from "./wire.js";
