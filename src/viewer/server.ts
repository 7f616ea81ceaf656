import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { basename } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { codeOf, messageOf, UsageError } from "../base/errors.js";
import { findRun, resolveHome, type StoreOptions } from "../runs/stored-runs.js";
import { requireOwnOrigin, requireToken, tokenOf } from "./access.js";
import { api } from "./api.js";
import { pageDocument } from "./document.js";

const HOST = "127.0.0.1";
/** Tried in order, so that a viewer which is started again most often gets the port that it had. */
const DEFAULT_PORTS = [7466, 7467, 7468, 7469, 7470, 0];

export interface ViewerOptions extends StoreOptions {
  /** The run to open: an id, the start of one, or `last`. Without one the page lists the runs. */
  run?: string;
  /** 0 takes any free one. */
  port?: number;
  /** Called with the address that holds the new token, once the old one has been deleted or replaced. */
  onNewUrl?: (url: string) => void;
}

export interface Viewer {
  /** It holds the token. */
  url: string;
  close(): Promise<void>;
}

function application(token: () => string, store: StoreOptions): Hono {
  const { policy, opening, closing } = pageDocument("'self'");
  const headers = {
    "content-security-policy": `${policy}; frame-ancestors 'none'`,
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
  };
  // The page itself holds nothing of any run. It finds the token in the address's fragment, which is never sent.
  return new Hono()
    .use(async (context, next) => {
      await next();
      for (const [name, value] of Object.entries(headers)) context.res.headers.set(name, value);
    })
    .use(requireOwnOrigin)
    .get("/", (context) => context.html(opening + closing))
    .use(requireToken(token))
    .route("/api", api(store))
    .onError((error, context) => {
      const status = error instanceof HTTPException ? error.status : error instanceof UsageError ? 400 : 500;
      return context.json({ error: messageOf(error) || "The request was refused." }, status);
    });
}

async function listen(server: Server, ports: readonly number[]): Promise<void> {
  for (const port of ports) {
    try {
      await once(server.listen(port, HOST), "listening");
      return;
    } catch (error) {
      const isBusy = codeOf(error) === "EADDRINUSE";
      if (isBusy && port !== ports.at(-1)) continue;
      const why = isBusy ? "it is in use" : messageOf(error);
      throw new UsageError(`Could not listen on port ${port}: ${why}. Choose another with --port.`);
    }
  }
}

/** Serves the viewer on loopback until it is closed. */
export async function startViewer({ run, port, home, cwd, onNewUrl }: ViewerOptions = {}): Promise<Viewer> {
  const store = { home: resolveHome(home), cwd };
  const route = run === undefined ? "/" : `/runs/${basename(findRun(run, store))}`;
  let token = tokenOf(store.home);
  const url = (): string => `http://${HOST}:${(server.address() as AddressInfo).port}/#${route}?token=${token}`;
  function currentToken(): string {
    const before = token;
    token = tokenOf(store.home);
    if (token !== before) onNewUrl?.(url());
    return token;
  }
  const { fetch } = application(currentToken, store);
  // The host program keeps its own Request class, which cannot copy the adapter's, as the limit on bodies does.
  const listener = getRequestListener((request) => fetch(new Request(request.url, request)), {
    overrideGlobalObjects: false,
  });
  const server = createServer((request, response) => void listener(request, response));
  await listen(server, port === undefined ? DEFAULT_PORTS : [port]);
  return {
    url: url(),
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
