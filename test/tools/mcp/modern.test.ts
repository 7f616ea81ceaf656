import { createHash } from "node:crypto";
import { once } from "node:events";
import { statSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { login } from "brood";
import { call } from "brood/testing";
import { Hono } from "hono";
import { expect, onTestFinished, test } from "vitest";
import { loginPath } from "../../../src/tools/mcp/oauth/stored-login.js";
import { fullOnly } from "../../support/extent.js";
import { tempFolder } from "../../support/folders.js";
import { write } from "../../support/repository.js";
import { delegating, scene, until } from "../../support/scene.js";
import { makeServer } from "./modern-server.js";
import { connected, node } from "./support.js";

/** A server of the newer protocol. At `/mcp` it wants a token, each of whose refresh tokens serves once. */
async function guardedServer() {
  const state = { issued: 0, valid: "", refresh: "", challenge: "", refuses: false };
  const handler = createMcpHandler(() => makeServer(`noon ${state.valid}`.trim()), { legacy: "reject" });
  const app = new Hono();
  const listener = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  onTestFinished(() => void listener.close());
  await once(listener, "listening");
  const base = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  const url = `${base}/mcp`;
  app.all("/open", (c) => handler.fetch(c.req.raw));
  app.all("/mcp", (c) =>
    state.valid && c.req.header("authorization") === `Bearer ${state.valid}`
      ? handler.fetch(c.req.raw)
      : c.text("No", 401, { "www-authenticate": `Bearer resource_metadata="${base}/about"` }),
  );
  app.get("/about", (c) => c.json({ resource: url, authorization_servers: [base] }));
  app.get("/.well-known/oauth-authorization-server", (c) =>
    c.json({
      issuer: base,
      authorization_endpoint: `${base}/ask`,
      token_endpoint: `${base}/give`,
      registration_endpoint: `${base}/join`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
    }),
  );
  app.post("/join", async (c) => c.json({ ...(await c.req.json()), client_id: "client" }, 201));
  app.get("/ask", (c) => {
    const { redirect_uri, code_challenge = "", state: echo } = c.req.query();
    state.challenge = code_challenge;
    return c.redirect(`${redirect_uri}?${state.refuses ? "error=access_denied" : "code=code"}&state=${echo}`);
  });
  app.post("/give", async (c) => {
    const { code_verifier, refresh_token, resource } = Object.fromEntries(new URLSearchParams(await c.req.text()));
    const proves = createHash("sha256").update(String(code_verifier)).digest("base64url") === state.challenge;
    if (resource !== url || !(proves || refresh_token === state.refresh))
      return c.json({ error: "invalid_grant" }, 400);
    state.issued++;
    [state.valid, state.refresh] = [`access-token-${state.issued}`, `refresh-token-${state.issued}`];
    return c.json({ access_token: state.valid, refresh_token: state.refresh, token_type: "Bearer" });
  });
  return { state, base, url, config: { type: "http" as const, url, headers: {} } };
}

async function browse(url: string) {
  const back = (await fetch(url, { redirect: "manual" })).headers.get("location")!.replace("localhost", "127.0.0.1");
  expect((await fetch(back.replace("state=", "state=forged"))).status).toBe(404);
  await fetch(back);
}

test("a server that speaks only the protocol of 2026-07-28 works, over stdio and HTTP", async () => {
  const { base } = await guardedServer();
  const { call, warnings } = await connected({
    local: node([join(import.meta.dirname, "modern-server.js"), "serve"]),
    web: { type: "http", url: `${base}/open`, headers: {} },
  });
  expect(warnings).toEqual([]);
  expect([await call("local__time"), await call("web__time")]).toMatchObject([{ text: "noon" }, { text: "noon" }]);
});

test("after `brood login`, runs use the token, which reaches no agent", async () => {
  fullOnly();
  const { url, config } = await guardedServer();
  let path = "";
  const { command, start, home } = await scene((request) =>
    delegating(call("mcp__clock__time", {}), call("Read", { file_path: path }))(request),
  );
  path = loginPath(home, url);
  write(home, { ".mcp.json": JSON.stringify({ mcpServers: { clock: config } }) });
  const run = () => command(["run", "p", "--allow", "mcp__clock", "--add-dir", home]);
  expect((await run()).stderr).toContain("brood login clock");

  const { output, done } = start(["login", "clock"]);
  await until(() => output.stderr.endsWith("\n"));
  await browse(/http\S+/.exec(output.stderr)![0]);
  expect(await done).toMatchObject({ code: 0, stdout: "Logged in to clock.\n" });
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect((await run()).stdout).toMatch(/^noon \[hidden\]\nPermission denied/);

  expect((await command(["logout", "clock"])).stdout).toBe("Logged out of clock.\n");
  expect((await run()).stderr).toContain("brood login clock");
});

test("a token is renewed once for all calls and runs, and a dead login is mended without a restart", async () => {
  const { state, config } = await guardedServer();
  const home = tempFolder();
  const logIn = () => login("clock", { home, cwd: home, mcpServers: { clock: config }, onUrl: browse });
  await logIn();
  const [one, other] = [
    await connected({ clock: config }, { cwd: home }),
    await connected({ clock: config }, { cwd: home }),
  ];
  const works = { text: "noon [hidden]" };
  state.valid = "expired";
  expect(await Promise.all([1, 2, 3].map(() => one.call("clock__time")))).toMatchObject([works, works, works]);
  expect(await other.call("clock__time")).toMatchObject(works);
  expect(state.issued).toBe(2);

  state.valid = state.refresh = "revoked";
  expect(await one.call("clock__time")).toEqual({
    isError: true,
    text: expect.stringMatching(/did not take.*brood login clock/),
  });
  await logIn();
  expect(await one.call("clock__time")).toMatchObject(works);

  state.refuses = true;
  await expect(logIn()).rejects.toThrow("Could not log in to clock: it was refused: access_denied.");
  await expect(login("clok", { home, cwd: home, onUrl: browse })).rejects.toThrow("No MCP server with an address");
});

test("a login that cannot reach its server says why", async () => {
  const listener = createServer((socket) => socket.once("data", () => socket.end())).listen(0, "127.0.0.1");
  onTestFinished(() => void listener.close());
  await once(listener, "listening");
  const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp`;
  const home = tempFolder();
  const options = { home, cwd: home, mcpServers: { clock: { type: "http" as const, url } }, onUrl: browse };
  await expect(login("clock", options)).rejects.toThrow("fetch failed: other side closed");
});
