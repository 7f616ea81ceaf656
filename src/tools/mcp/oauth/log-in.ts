import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { auth, extractWWWAuthenticateParams, type OAuthClientProvider } from "@modelcontextprotocol/client";
import { unlessAborted } from "../../../base/abort.js";
import { oneLine } from "../../../base/text.js";
import type { RemoteServerConfig } from "../../../config/mcp-servers.js";
import { timedFetch } from "../capped-fetch.js";
import type { Login } from "./stored-login.js";

export interface LoginRequest {
  /** Gets the address at which the user is to log in. */
  onUrl(this: void, url: string): void | Promise<void>;
  /** For a client that was registered beforehand, and has one. */
  clientSecret?: string | undefined;
  signal: AbortSignal;
}

/** The browser's return, with the `state` that only this login knows. Any other request is turned away. */
function returnTo(listener: Server, state: string): Promise<URLSearchParams> {
  return new Promise((resolve) => {
    listener.on("request", ({ url = "" }, response) => {
      const answer = new URLSearchParams(url.replace(/^\/callback\?/, ""));
      response.setHeader("content-type", "text/plain").setHeader("connection", "close");
      if (answer.get("state") !== state) return void response.writeHead(404).end();
      response.end("You can close this page, and return to brood.", () => resolve(answer));
    });
  });
}

/** A server says where to log in, and for what, when it turns a request down. */
async function challengeOf({
  type,
  url,
  headers,
}: RemoteServerConfig): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const ping = { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }) };
  const response = await timedFetch(url, {
    ...(type === "http" && ping),
    headers: { ...headers, accept: "application/json, text/event-stream", "content-type": "application/json" },
    redirect: "manual",
  });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

/** OAuth's authorisation code flow, with PKCE and a listener on this machine. Nothing is stored. */
export async function logIn(server: RemoteServerConfig, { onUrl, clientSecret, signal }: LoginRequest): Promise<Login> {
  const { clientId, callbackPort = 0, scopes } = server.oauth ?? {};
  const listener = createServer().listen(callbackPort, "127.0.0.1");
  try {
    await once(listener, "listening");
    const redirectUrl = `http://localhost:${(listener.address() as AddressInfo).port}/callback`;
    const state = randomUUID();
    const returned = returnTo(listener, state);
    const login: Partial<Login> = clientId ? { client: { client_id: clientId, client_secret: clientSecret } } : {};
    let verifier = "";
    const provider: OAuthClientProvider = {
      redirectUrl,
      clientMetadata: {
        client_name: "brood",
        redirect_uris: [redirectUrl],
        grant_types: ["authorization_code", "refresh_token"],
        response_types: ["code"],
        token_endpoint_auth_method: "none",
      },
      sdkLogger: {},
      state: () => state,
      clientInformation: () => login.client,
      saveClientInformation: (client) => void (login.client = client),
      tokens: () => undefined,
      saveTokens: (tokens) => void (login.tokens = tokens),
      discoveryState: () => login.discovery,
      saveDiscoveryState: (discovery) => void (login.discovery = discovery),
      saveResourceUrl: (resource) => void (login.resource = resource),
      codeVerifier: () => verifier,
      saveCodeVerifier: (given) => void (verifier = given),
      redirectToAuthorization({ protocol, href }) {
        // The server chose it, and a browser would hand any other kind to a program.
        if (!/^https?:$/.test(protocol)) throw new Error("its page for logging in is no web address");
        return onUrl(href);
      },
    };
    const { resourceMetadataUrl, scope } = await unlessAborted(challengeOf(server), signal);
    const options = { serverUrl: server.url, resourceMetadataUrl, scope: scopes ?? scope, fetchFn: timedFetch };
    await unlessAborted(auth(provider, options), signal);
    const answer = await unlessAborted(returned, signal);
    const authorizationCode = answer.get("code");
    if (!authorizationCode)
      throw new Error(
        `it was refused: ${oneLine(answer.get("error_description") ?? answer.get("error") ?? "no code came", 200)}`,
      );
    await auth(provider, { ...options, authorizationCode, iss: answer.get("iss") ?? undefined });
    return login as Login;
  } finally {
    listener.close().closeAllConnections();
  }
}
