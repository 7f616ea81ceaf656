import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { ToolContext } from "../../src/tools/tool.js";
import { createWebFetch } from "../../src/tools/web-fetch.js";
import { isPrivateAddress } from "../../src/tools/web/addresses.js";
import { pdfOf } from "../support/pdf.js";
import { toolContext } from "../support/tool-context.js";

// A conversion is held to its limit in processor time, which other work on the machine does not add to.
vi.mock("../../src/base/time-limit.js", async (importOriginal) => {
  const real = await importOriginal<typeof import("../../src/base/time-limit.js")>();
  function callWithin<T>(timeoutMs: number, work: () => T): T {
    const before = process.cpuUsage();
    const result = real.callWithin(timeoutMs * 10, work);
    if (process.cpuUsage(before).user > timeoutMs * 1000) throw new real.TimeLimitError(timeoutMs);
    return result;
  }
  return { ...real, callWithin };
});

/** A site on loopback, to which every name resolves. */
async function site(listener: RequestListener, overrides: Partial<ToolContext> = {}) {
  const requests: IncomingMessage[] = [];
  const server = createServer(listener).on("request", (request) => requests.push(request));
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  const origin = `http://site.test:${port}`;
  const lookup = vi.fn(async (_host: string) => ["127.0.0.1"]);
  const require = vi.fn<ToolContext["require"]>(async () => {});
  const consult = vi.fn<ToolContext["consult"]>(async () => ({ text: "The gist.", sources: [] }));
  const context = toolContext("/", { require, consult, ...overrides });
  const fetch = (url = `${origin}/`, offset?: number) =>
    createWebFetch({ lookup }).run({ url, prompt: "What of bees?", offset }, context);
  return { port, origin, requests, lookup, require, consult, context, fetch };
}

function page(body: string | Buffer, type = "text/html", headers = {}): RequestListener {
  return (_request, response) =>
    void response.writeHead(200, { ...(type && { "content-type": type }), ...headers }).end(body);
}

/** Redirects to its query, if it has one. */
const redirector: RequestListener = (request, response) => {
  const location = request.url?.split("?")[1];
  if (location) response.writeHead(302, { location, "set-cookie": "id=1" }).end();
  else page("arrived", "text/plain")(request, response);
};

async function textOf(listener: RequestListener) {
  const { fetch, context, origin } = await site(listener);
  await fetch();
  return readFileSync(context.outputPath, "utf8").replaceAll(origin, "ORIGIN");
}

describe("addresses", () => {
  test("those that are not public are told from those that are", () => {
    const inside = "127.0.0.2 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 :: ::1 fd00::1 fe80::1%lo";
    const wrapped = "::ffff:10.0.0.1 ::ffff:7f00:1 64:ff9b::a00:1 2002:a00:1::";
    const outside = "203.0.113.5 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.5 64:ff9b::cb00:7105";
    expect(`${inside} ${wrapped}`.split(" ").filter((address) => !isPrivateAddress(address))).toEqual([]);
    expect(outside.split(" ").filter(isPrivateAddress)).toEqual([]);
  });

  test.each(["site.test", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])(
    "%s is put to the rules as private, and a refusal sends nothing",
    async (host) => {
      const { fetch, require, requests, port } = await site(page("secret"));
      require.mockRejectedValue(new Error("Denied."));
      const url = `http://${host}:${port}/`;
      await expect(fetch(url)).rejects.toThrow("Denied.");
      expect(require.mock.calls).toEqual([[{ kind: "fetch", url: new URL(url).href, isPrivate: true }]]);
      expect(requests).toEqual([]);
    },
  );

  test("a name is resolved once, and the request goes to that address under that name", async () => {
    const { fetch, lookup, requests, port } = await site(page("hello"));
    await fetch();
    expect(lookup.mock.calls).toEqual([["site.test"]]);
    expect(requests[0]?.headers.host).toBe(`site.test:${port}`);
  });

  test.each([
    ["file:///notes.txt", "not a whole http"],
    ["site.test/page", "not a whole http"],
    ["http://me:secret@site.test/", "user name or password"],
  ])("%s is refused before it is looked up", async (url, message) => {
    const { fetch, lookup } = await site(page(""));
    await expect(fetch(url)).rejects.toThrow(message);
    expect(lookup).not.toHaveBeenCalled();
  });

  test("a name that does not resolve is named", async () => {
    const { fetch, lookup } = await site(page(""));
    lookup.mockRejectedValue(new Error("ENOTFOUND"));
    await expect(fetch()).rejects.toThrow("Could not find site.test: ENOTFOUND");
  });

  test("a proxy is used but for loopback, and a name that only it can resolve counts as private", async () => {
    const proxy = await site(page("by proxy", "text/plain"));
    vi.stubEnv("HTTP_PROXY", `http://127.0.0.1:${proxy.port}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { fetch, lookup, require, origin } = await site(page("direct", "text/plain"));
    expect((await fetch()).text).toContain("direct");

    require.mockClear();
    lookup.mockRejectedValue(new Error("ENOTFOUND"));
    expect((await fetch()).text).toContain("by proxy");
    expect(proxy.requests.map(({ url }) => url)).toEqual([`${origin}/`]);
    expect(require.mock.calls).toEqual([[{ kind: "fetch", url: `${origin}/`, isPrivate: true }]]);
  });
});

describe("redirects", () => {
  test("each is judged, no cookie follows it, and both ends are sources", async () => {
    const { fetch, require, requests, origin, port, context } = await site(redirector);
    const last = `http://other.test:${port}/end`;
    const first = `${origin}/?${last}`;
    expect(await fetch(first)).toEqual({
      text: `${last}\n\narrived`,
      sources: [last, first].map((url) => ({ url, path: context.outputPath })),
    });
    expect(require.mock.calls.flat()).toMatchObject([
      { url: first, isPrivate: true },
      { url: last, isPrivate: false },
      { url: last, isPrivate: true },
    ]);
    expect(requests[1]?.headers.cookie).toBeUndefined();
  });

  test("one that is refused is not even looked up", async () => {
    const { fetch, require, lookup, origin, port } = await site(redirector);
    require.mockResolvedValueOnce().mockRejectedValue(new Error("Denied."));
    await expect(fetch(`${origin}/?http://other.test:${port}/`)).rejects.toThrow("Denied.");
    expect(lookup.mock.calls).toEqual([["site.test"]]);
  });

  test("one to another scheme, or in a circle, is an error", async () => {
    const { fetch, origin } = await site(redirector);
    await expect(fetch(`${origin}/?file:///notes.txt`)).rejects.toThrow("redirects to a URL that is not");
    await expect(textOf((_request, response) => void response.writeHead(301, { location: "/" }).end())).rejects.toThrow(
      "more than 10 times",
    );
  });
});

describe("content", () => {
  test("HTML becomes Markdown, with tables and absolute links, and without scripts or styles", async () => {
    const html = `<!doctype html><head><title>Bees &amp; wasps</title><base href="/docs/"><style>p{}</style>
      <script>if (a<b) write("<p>hidden")</script></head><h1>Bees</h1><!-- <p>hidden -->
      <p>A <span data-x="a>b">snake_case</span> 1 < 2, <a href="more?a=1&amp;b=2">more</a> <a href="javascript:x()">here</a>
      <img src="data:image/png;base64,AAAA" alt="A bee"><p>Next<ul><li>one<li>two</ul>
      <table><tr><th>Kind<th>Legs<tr><td>Honey<td>six</table><pre>a\n  b</pre>`;
    const { fetch, origin, consult } = await site(page(html));
    const { text, sources } = await fetch();
    expect(text.split("\n\n").slice(1)).toEqual([
      "# Bees",
      `A snake_case 1 < 2, [more](${origin}/docs/more?a=1&b=2) here A bee`,
      "Next",
      expect.stringMatching(/^- +one\n- +two$/),
      "| Kind | Legs |\n| --- | --- |\n| Honey | six |",
      "```\na\n  b\n```",
    ]);
    expect(sources).toMatchObject([{ title: "Bees & wasps" }]);
    expect(consult).not.toHaveBeenCalled();
  });

  test.each<[string, RequestListener, string]>([
    ["JSON", page('{"a": "<b>"}', "application/ld+json"), '{"a": "<b>"}'],
    ["the header's charset", page(Buffer.from([0x93, 0xfa]), 'text/plain; charset="Shift_JIS"'), "日"],
    ["the page's charset", page(Buffer.from('<meta charset="iso-8859-1">café', "latin1")), "café"],
    ["an unknown charset", page("café", "text/plain; charset=nonsense"), "café"],
    ["HTML of no stated type", page("<html><h2>Hi", ""), "## Hi"],
    ["gzip", page(gzipSync("hi"), "text/plain", { "content-encoding": "gzip" }), "hi"],
    ["brotli", page(brotliCompressSync("hi"), "text/plain", { "content-encoding": "br" }), "hi"],
    ["deflate", page(deflateSync("hi"), "text/plain", { "content-encoding": "deflate" }), "hi"],
    ["bare deflate", page(deflateRawSync("hi"), "text/plain", { "content-encoding": "deflate" }), "hi"],
    ["windows-1252", page(Buffer.from([0x80, 0x93, 0x94]), "text/html; charset=iso-8859-1"), "€“”"],
    ["UTF-16 by its mark", page(Buffer.from("\ufeff<p>café", "utf16le"), "text/html; charset=utf-8"), "café"],
    ["UTF-16 of no stated type", page(Buffer.from("\ufeff<html><h2>café", "utf16le").swap16(), ""), "## café"],
    ["past a charset in a comment", page('<!-- <meta charset="koi8-r"> --><meta charset=utf-8>café'), "café"],
    [
      "a charset late in the head",
      page(Buffer.from(`<!--${" ".repeat(3000)}--><meta charset=latin1>é`, "latin1")),
      "é",
    ],
    ["a charset that plain text only quotes", page('<meta charset="koi8-r">café', "text/plain"), "café"],
    ["XML's declaration", page(Buffer.from('<?xml version="1.0" encoding="latin1"?>é', "latin1"), "text/xml"), "é"],
    ["a PDF", page(pdfOf("Bees dance"), "application/octet-stream"), "[Page 1]\nBees dance"],
    ["a power in a PDF", page(pdfOf("2) Tj /F1 8 Tf 7 5 Td (32"), "application/pdf"), "2<sup>32</sup>"],
    ["a PDF without text", page(pdfOf(""), "application/pdf"), "holds no text"],
    ["an image", page("\0", "image/png"), "a file of the type image/png"],
    ["a table that holds a list", page("<table><tr><td><ul><li><a href=/x>x</a></ul><td>y</table>"), "[x](ORIGIN/x)"],
    ["an absurd colspan", page("<table><tr><td colspan=999999999>wide<td>b</table>"), "| wide | b |"],
    ["a long table", page(`<table>${"<tr><td>a<td>b".repeat(2000)}<tr><td>last<td>row`), "| last | row |"],
    ["an endless blank", page(`a${"&nbsp;".repeat(200_000)}b`), "a b"],
    ["unclosed inline tags", page(`${"<font><span>".repeat(5000)}deep`), "deep"],
  ])("reads %s", async (_what, listener, expected) => {
    expect(await textOf(listener)).toContain(expected);
  });

  test.each<[string, RequestListener, string]>([
    ["a 404", (_request, response) => void response.writeHead(404).end("Gone"), "answered 404 Not Found"],
    [
      "a cut body",
      (_request, response) => void response.writeHead(200).write("a", () => response.destroy()),
      "Could not read",
    ],
    ["a huge body", (request, response) => page(Buffer.alloc(16e6))(request, response), "larger than 15 MB"],
    [
      "a small one that unpacks to a huge one",
      page(gzipSync(Buffer.alloc(22e6)), "text/html", { "content-encoding": "gzip" }),
      "larger than 20 MB",
    ],
    ["deep nesting", page("<div><b></x>".repeat(100_000)), "nests its elements"],
    ["a million elements", page("<p>a".repeat(1e6)), "over 500000 elements"],
    ["a broken PDF", page("%PDF-1.4 nonsense", "application/pdf"), "The PDF could not be read"],
  ])("refuses %s", async (_what, listener, message) => {
    await expect(textOf(listener)).rejects.toThrow(message);
  });

  test("stopping the agent ends a download and closes its socket", async () => {
    const stop = new AbortController();
    const { fetch, requests } = await site((_request, response) => void response.write("a", () => stop.abort()), {
      signal: stop.signal,
    });
    await expect(fetch()).rejects.toThrow("aborted");
    await vi.waitUntil(() => requests[0]?.socket.destroyed, 30_000);
  });
});

describe("a page that was not read", () => {
  test.each<[string, RequestListener, string]>([
    ["an empty one", page(" ", "text/plain"), "has no text"],
    [
      "a script's shell",
      page("<body><noscript>Enable JavaScript.</noscript><div id=app>Loading…</div>"),
      "run its scripts",
    ],
    [
      "frames",
      page("<frameset><frame name=body src=/a.html></frameset>"),
      "/a.html)\n\n[The page has no text of its own",
    ],
    [
      "a redirect by meta",
      page("<meta http-equiv=Refresh content='0; URL=/new?a=1'><p>Moved."),
      "/new?a=1. Fetch that",
    ],
    ["an image", page("\0", "image/png"), "no text to read"],
    ["a scan", page(pdfOf(""), "application/pdf"), "holds no text"],
  ])("is no source, and the agent is told why: %s", async (_what, listener, message) => {
    expect(await (await site(listener)).fetch()).toEqual({ text: expect.stringContaining(message), sources: [] });
  });

  test.each([
    "<meta http-equiv=refresh content=60><p>Scores",
    "<head><noscript><meta http-equiv=refresh content='0;url=/plain'></noscript></head><p>Scores",
    `<noscript>${"<p>A post of a forum.".repeat(50)}</noscript>`,
  ])("is told from one that was: %#", async (html) => {
    const { text, sources } = await (await site(page(html))).fetch();
    expect(text).not.toContain("[The page");
    expect(sources).toHaveLength(1);
  });

  test.each([
    [429, { "retry-after": "120" }],
    [503, { date: "Mon, 04 Jan 2027 10:00:00 GMT", "retry-after": "Mon, 04 Jan 2027 10:02:00 GMT" }],
  ])("says when to come back, after a %i", async (status, headers) => {
    await expect(textOf((_request, response) => void response.writeHead(status, headers).end())).rejects.toThrow(
      "wait 120 seconds",
    );
  });
});

describe("a long page", () => {
  test("is read from where the URL's fragment points", async () => {
    const { fetch, origin } = await site(page(`${"<p>Earlier words.".repeat(2000)}<h2 id="größe">Size</h2><p>Six.`));
    expect((await fetch(`${origin}/#größe`)).text).toMatch(/\/\n\n## Size\n\nSix\.\n\n\[Characters 32000 to /);
  });

  const long = page(`${"a".repeat(199_997)}end`, "text/plain");

  test("is saved whole, and cut down to the question in pieces, from one offset to the next", async () => {
    const { fetch, consult, context } = await site(long);
    const { text } = await fetch();
    expect(text).toContain(
      "The gist.\n\n[Characters 0 to 180000 of 200000, cut down to your prompt. For more, call again with offset 180000.",
    );
    expect(consult).toHaveBeenCalledTimes(3);
    expect(readFileSync(context.outputPath, "utf8")).toHaveLength(200_000);

    expect((await fetch(undefined, 180_000)).text).not.toContain("offset");
    expect(consult.mock.lastCall?.[0].prompt).toMatch(/aend\n<\/page>\n\nRequest: What of bees\?$/);
    expect((await fetch(undefined, 199_997)).text).toMatch(/\n\nend\n\n\[Characters 199997 to 200000 /);
    await expect(fetch(undefined, 200_000)).rejects.toThrow("only 200000 characters");
  });

  test("keeps the pieces that were read before the small model failed", async () => {
    const { fetch, consult } = await site(long);
    consult.mockResolvedValueOnce({ text: "First.", sources: [] }).mockRejectedValue(new Error("Overloaded"));
    expect((await fetch()).text).toMatch(/First\.\n\n.*offset 60000\./);
  });

  test("falls back to as much of its start as fits, cut between characters", async () => {
    const { fetch, consult } = await site(page("🐝".repeat(9000), "text/plain"), { maxBytes: 2000 });
    consult.mockRejectedValue(new Error("Overloaded"));
    const { text } = await fetch();
    const [, shown = "", offset] = /\n\n((?:🐝)+)\n\n.*Overloaded.*offset (\d+)\..*\]$/.exec(text) ?? [];
    expect(shown.length).toBe(Number(offset));
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(2000);
  });
});
