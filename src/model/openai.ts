import { assumedInfo } from "./catalog.js";
import type { Connection, Provider } from "./provider.js";
import type { Route } from "./transport.js";

export function openaiProvider(_connection: Connection, _route: Route): Provider {
  return {
    send: () => Promise.resolve({ fault: "invalid", message: "Not built yet.", maybeBilled: false }),
    lookUp: (model) => Promise.resolve(assumedInfo(model)),
  };
}
