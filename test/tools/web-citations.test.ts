import { expect, test } from "vitest";
import { citedUrls, urlKey } from "../../src/tools/web/citations.js";

test.each([
  [
    "See https://a.example/x. Or (http://b.example/y), or https://a.example/x!",
    ["https://a.example/x", "http://b.example/y"],
  ],
  [
    '[one](https://a.example/x "title") and [https://b.example](https://c.example/)',
    ["https://a.example/x", "https://b.example", "https://c.example/"],
  ],
  ["[Bee](https://a.example/Bee_(insect)).", ["https://a.example/Bee_(insect)"]],
  [
    "<https://a.example/?q[]=1&r=2>, `https://b.example/` and **https://c.example/z**",
    ["https://a.example/?q[]=1&r=2", "https://b.example/", "https://c.example/z"],
  ],
  ["https://a.example/x.[1][2] |https://b.example|", ["https://a.example/x", "https://b.example"]],
  ["https://a.example,https://b.example。次", ["https://a.example", "https://b.example"]],
  ["https://archive.example/2020/https://a.example/", ["https://archive.example/2020/https://a.example/"]],
  ["It starts with https:// or http://...", []],
])("the URLs in %s", (text, urls) => {
  expect(citedUrls(text)).toEqual(urls);
});

test.each(["(", ".", ")", "[1]", "http://", " http://("])("a megabyte of %j is read through", (unit) => {
  expect(citedUrls(`https://a.example/${unit.repeat(1e6 / unit.length)} https://b.example/`).at(-1)).toBe(
    "https://b.example/",
  );
});

test("a key ignores what does not change the page, and nothing else", () => {
  const key = urlKey("https://a.example/café?id=1");
  for (const same of [
    "http://WWW.a.example/caf%C3%A9/?id=1#top",
    "https://a.example:443/café?utm_source=x&id=1&fbclid=y",
  ]) {
    expect(urlKey(same)).toBe(key);
  }
  for (const other of [
    "https://a.example/café?id=2",
    "https://a.example/Café?id=1",
    "https://a.example:8/café?id=1",
    "nonsense",
  ]) {
    expect(urlKey(other)).not.toBe(key);
  }
});
