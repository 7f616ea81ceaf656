import type * as http from "node:http";
import { urlToHttpOptions } from "node:url";

/** Begins a request whose body will have so many bytes. */
export type StartRequest = (bytes: number, onResponse: (response: http.IncomingMessage) => void) => http.ClientRequest;

/** The sockets to one address. Node's own `fetch` costs more than all the rest of a request, so this is `node:http`. */
export interface SocketPool {
  host: string;
  agent: http.Agent;
  request: typeof http.request;
  /** Works out what all requests to a path have in common. */
  prepare(method: string, path: string, headers: Record<string, string>): StartRequest;
}

const AGENT_OPTIONS = { keepAlive: true, maxFreeSockets: 4096, timeout: 30_000 };

async function proxyAgent(proxyURL: string, secure: boolean): Promise<http.Agent> {
  return secure
    ? new (await import("https-proxy-agent")).HttpsProxyAgent(proxyURL, AGENT_OPTIONS)
    : new (await import("http-proxy-agent")).HttpProxyAgent(proxyURL, AGENT_OPTIONS);
}

export async function openSocketPool({
  baseURL,
  proxyURL,
}: {
  baseURL: string;
  proxyURL?: string;
}): Promise<SocketPool> {
  const { host, protocol } = new URL(baseURL);
  const secure = protocol === "https:";
  // Only the one in use is loaded.
  const { Agent, request } = process.getBuiltinModule(secure ? "node:https" : "node:http") as typeof http;
  const agent = proxyURL ? await proxyAgent(proxyURL, secure) : new Agent(AGENT_OPTIONS);
  return {
    host,
    agent,
    request,
    prepare(method, path, given) {
      const { hostname, port, path: target } = urlToHttpOptions(new URL(baseURL + path));
      const named = { host, ...given };
      const listed = Object.entries(named).flat();
      return (bytes, onResponse) => {
        // Node writes a list out at once, and keeps no table of it. A proxy's agent needs the table.
        const headers = proxyURL ? { ...named, "content-length": bytes } : [...listed, "content-length", String(bytes)];
        return request({ protocol, hostname, port, path: target, method, headers, agent }, onResponse);
      };
    },
  };
}
