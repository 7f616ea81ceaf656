import { createHash } from "node:crypto";
import { once } from "node:events";
import { rmSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { HttpExchange } from "../../src/model/http/exchange.js";
import { openSocketPool } from "../../src/model/http/sockets.js";
import type { Bytes } from "../../src/transcript/bytes.js";
import { LineWriter } from "../../src/transcript/jsonl.js";
import { tempFolder } from "../support/folders.js";

const digestOf = (text: string) => createHash("sha1").update(text).digest("hex");

/** The server answers with a digest of the body. It reads nothing until `together` requests have come. */
async function connect(together: number) {
  const waiting: (() => void)[] = [];
  const server = createServer((request, response) => {
    waiting.push(() => request.pipe(createHash("sha1").setEncoding("hex")).pipe(response));
    if (waiting.length === together) for (const answer of waiting.splice(0)) answer();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const route = await openSocketPool({ baseURL: `http://127.0.0.1:${port}`, proxyURL: undefined });
  onTestFinished(() => {
    route.agent.destroy();
    server.close();
  });
  return async (body: Bytes[]) => {
    const exchange = new HttpExchange(route, new AbortController().signal, 50_000);
    return exchange
      .send(route.prepare("POST", "/", {}), body)
      .then(() => exchange.text())
      .catch(() => exchange.fault)
      .finally(() => exchange.close());
  };
}

function store(lines: string[]) {
  const file = new LineWriter(join(tempFolder(), "lines"));
  onTestFinished(() => file.close());
  return { file, path: file.path, body: lines.map((line) => file.write(line)) };
}

test("bodies from many files arrive intact, though they share buffers and their sockets fill up", async () => {
  const sizes = [1, 100, 70_000, 131_072, 300_000, 3_000_000];
  const send = await connect(sizes.length);
  const texts = sizes.map((size, file) => ["é", "b", "語"].map((letter) => `${`${letter}${file}`.repeat(size)}\n`));
  const bodies = texts.map((lines) =>
    store(lines)
      .body.reverse()
      .flatMap((line) => [line, Buffer.alloc(0), Buffer.from(",")]),
  );
  const expected = texts.map((lines) => digestOf(`${lines.toReversed().join(",")},`));
  // The second time, the sockets are open already.
  for (let round = 0; round < 2; round++) expect(await Promise.all(bodies.map(send))).toEqual(expected);
});

test("a request whose history is gone from the disk fails, unbilled, and says why", async () => {
  const send = await connect(1);
  const { path, body } = store(["one\n", "two\n"]);
  truncateSync(path, 5);
  expect(await send(body)).toEqual({ fault: "invalid", message: expect.stringContaining(path), maybeBilled: false });
});

test("a history that the system will not open is a fault that may pass", async () => {
  const send = await connect(1);
  const { file, path, body } = store(["one\n"]);
  file.close();
  rmSync(path);
  expect(await send(body)).toMatchObject({ fault: "connection", maybeBilled: false });
});
