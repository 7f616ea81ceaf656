import type * as http from "node:http";
import type { Connection } from "./provider.js";

/** The sockets to one address. Node's own `fetch` costs more than all the rest of a request, so this is `node:http`. */
export interface Route {
  host: string;
  agent: http.Agent;
  request: typeof http.request;
}

export async function openRoute({ baseURL, proxyURL }: Pick<Connection, "baseURL" | "proxyURL">): Promise<Route> {
  const { host, protocol } = new URL(baseURL);
  const secure = protocol === "https:";
  // Only the one in use is loaded.
  const { Agent, request } = process.getBuiltinModule(secure ? "node:https" : "node:http") as typeof http;
  const options = { keepAlive: true, maxFreeSockets: 4096, timeout: 30_000 };
  if (!proxyURL) return { host, request, agent: new Agent(options) };
  const ProxyAgent = secure
    ? (await import("https-proxy-agent")).HttpsProxyAgent
    : (await import("http-proxy-agent")).HttpProxyAgent;
  return { host, request, agent: new ProxyAgent(proxyURL, options) };
}
