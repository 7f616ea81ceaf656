import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PAGES, ROOT } from "./manual.js";

function anchorsOf(text: string): string[] {
  return [...text.matchAll(/^#+ (.*)/gm)].map(([, heading = ""]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("every link in the manual leads to a file, and to a heading in it", () => {
  const broken = [...PAGES].flatMap(([page, text]) =>
    [...text.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path = "", anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      const isThere =
        existsSync(join(ROOT, target)) && (!anchor || anchorsOf(PAGES.get(target) ?? "").includes(anchor));
      return isThere ? [] : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});

test("the README leads to every page", () => {
  expect(
    [...PAGES.keys()].filter((page) => page.startsWith("docs/") && !PAGES.get("README.md")?.includes(`(${page})`)),
  ).toEqual([]);
});

test("the manual's index leads to every page", () => {
  const index = PAGES.get("docs/README.md") ?? "";
  const pages = [...PAGES.keys()].filter((page) => page.startsWith("docs/") && page !== "docs/README.md");
  expect(pages.filter((page) => !index.includes(`(${basename(page)})`))).toEqual([]);
});
