import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { fullOnly } from "../../support/extent.js";
import { tempFolder } from "../../support/folders.js";
import { connected, node } from "./support.js";

const program = (name: string) =>
  join(import.meta.dirname, `../../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

async function listening(type: "http" | "sse") {
  const child = fork(program("everything"), [type === "http" ? "streamableHttp" : "sse"], {
    execArgv: ["--require", join(import.meta.dirname, "loopback.cjs")],
    env: {},
    stdio: "ignore",
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [port] = await once(child, "message");
  return { child, config: { type, url: `http://127.0.0.1:${port}/${type === "http" ? "mcp" : "sse"}`, headers: {} } };
}

describe("the reference servers", () => {
  it("do not hand their own keys to the model", async () => {
    const env = { SERVICE_TOKEN: "marked-0123456789", REGION: "somewhere-in-the-north" };
    const { text } = await (await connected({ all: node([program("everything")], env) })).call("all__get-env");
    expect(JSON.parse(text)).toMatchObject({ ...env, SERVICE_TOKEN: "[hidden]" });
  });

  it.each(["stdio", "http", "sse"] as const)("answer every kind of content over %s", async (type) => {
    fullOnly();
    const all = type === "stdio" ? node([program("everything")]) : (await listening(type)).config;
    const { call, tool, names, warnings, cwd, close } = await connected({ all });
    expect(names).toEqual(names.toSorted());
    expect(tool("all__echo")).toMatchObject({ asks: true, definition: { input_schema: { required: ["message"] } } });

    const messages = Array.from({ length: 40 }, (_, index) => `héllo ${index}`);
    expect(await Promise.all(messages.map((message) => call("all__echo", { message })))).toEqual(
      messages.map((message) => ({ text: `Echo: ${message}` })),
    );
    expect(await call("all__get-sum", { a: "one" })).toMatchObject({ isError: true });
    expect((await call("all__get-tiny-image")).image?.mediaType).toBe("image/png");
    expect((await call("all__get-resource-links", { count: 1 })).text).toContain("[Resource link: demo://");
    expect((await call("all__get-resource-reference")).text).toContain("[Resource demo://");
    const weather = await call("all__get-structured-content", { location: "Chicago" });
    expect(JSON.parse(weather.text)).toHaveProperty("temperature");
    if (type === "stdio") expect((await call("all__get-roots-list")).text).toContain(`file://${cwd}`);
    await close();
    expect(warnings).toEqual([]);
  });

  it.each(["http", "sse"] as const)("fail a call when they die over %s", async (type) => {
    fullOnly();
    const { child, config } = await listening(type);
    const { call, warnings } = await connected({ all: config });
    const slow = call("all__trigger-long-running-operation", { duration: 600, steps: 1 });
    await call("all__echo", { message: "the slow call has left" });
    child.kill("SIGKILL");
    expect(await slow).toMatchObject({ isError: true, text: expect.stringContaining("effect is unknown") });
    expect(warnings).toEqual([expect.stringContaining("The MCP server all was lost")]);
  });

  it("work on files in the folder that the roots name", async () => {
    const cwd = tempFolder({ "a.txt": "alpha" });
    const { call, tool } = await connected({ files: node([program("filesystem")]) }, { cwd });
    expect(tool("files__read_text_file").readOnly).toBe(true);
    expect(tool("files__write_file").readOnly).toBe(false);
    await vi.waitUntil(async () => (await call("files__list_allowed_directories")).text.includes(cwd), 30_000);
    expect(await call("files__read_text_file", { path: join(cwd, "a.txt") })).toEqual({ text: "alpha" });
    await call("files__write_file", { path: join(cwd, "b.txt"), content: "beta" });
    expect(readFileSync(join(cwd, "b.txt"), "utf8")).toBe("beta");
  });
});
