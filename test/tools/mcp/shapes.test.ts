import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { acceptableSchema } from "../../../src/tools/mcp/input-schema.js";
import { withApiNames } from "../../../src/tools/mcp/names.js";
import { callResultSchema, outputOf } from "../../../src/tools/mcp/result.js";
import { connected, moody } from "./support.js";

describe("the list of tools", () => {
  it("follows pages, and leaves out only what the API would reject", async () => {
    const TOOLS = JSON.stringify([
      { name: "a.b", description: "x".repeat(9000) },
      { name: "a_b", description: null, annotations: { readOnlyHint: "yes" } },
      { name: "a_b" },
      { description: "nameless" },
      { name: "odd", inputSchema: { properties: { "a[]": {} } } },
    ]);
    const { names, tools, call, warnings } = await connected({ "my server": moody({ TOOLS }) });
    expect(names).toEqual(["mcp__my_server__a_b", expect.stringMatching(/^mcp__my_server__a_b_\w{8}$/)]);
    expect(await Promise.all(names.map((name) => call(name.slice("mcp__".length))))).toEqual([
      { text: "a.b" },
      { text: "a_b" },
    ]);
    expect(tools[0]?.definition.description).toHaveLength(2048);
    expect(tools[1]?.readOnly).toBe(false);
    expect(warnings).toEqual([expect.stringContaining("no name"), expect.stringContaining('"a[]"')]);
  });

  it("ends though the pages do not", async () => {
    const { tools, warnings } = await connected({ m: moody({ ENDLESS: "1" }) });
    expect(tools).toHaveLength(5);
    expect(warnings).toEqual([expect.stringContaining("The rest are left out")]);
  });

  it("has valid, unique names, whatever the order of arrival", () => {
    const word = fc.string({ unit: fc.constantFrom("a", "_", ".", "é", "b".repeat(70)), maxLength: 3 });
    const items = fc.uniqueArray(fc.record({ server: word, tool: word }), { selector: (item) => JSON.stringify(item) });
    fc.assert(
      fc.property(items, (list) => {
        const named = withApiNames(list);
        expect(new Set(named.map(({ name }) => name)).size).toBe(list.length);
        for (const { name } of named) expect(name).toMatch(/^[a-zA-Z0-9_-]{1,128}$/);
        expect(withApiNames(list.toReversed())).toEqual(named);
      }),
    );
  });
});

describe("schemas", () => {
  const string = { type: "string" };

  it("become objects", () => {
    expect(acceptableSchema(undefined)).toEqual({ type: "object", properties: {} });
    const $defs = { In: { properties: { a: string }, required: ["a"] } };
    expect(acceptableSchema({ $schema: "x", $ref: "#/$defs/In", $defs })).toEqual({
      type: "object",
      $defs,
      ...$defs.In,
    });
  });

  it("fold top-level choices into one list of properties", () => {
    const branch = (kind: string) => ({
      properties: { kind: { const: kind }, [kind]: string },
      required: ["kind", kind],
    });
    expect(
      acceptableSchema({
        allOf: [{ properties: { id: string }, required: ["id"] }],
        oneOf: [branch("a"), branch("b")],
      }),
    ).toEqual({
      type: "object",
      properties: { id: string, kind: { anyOf: [{ const: "a" }, { const: "b" }] }, a: string, b: string },
      required: ["id", "kind"],
    });
  });

  it("put what is of an older dialect into words", () => {
    const old = { type: "array", items: [string] };
    const inWords = { description: expect.stringContaining("fits this schema") };
    expect(acceptableSchema({ properties: { a: string, old } }).properties).toEqual({ a: string, old: inWords });
    expect(acceptableSchema({ properties: { a: string, old: { $ref: "#/$defs/old" } }, $defs: { old } })).toEqual({
      type: "object",
      properties: { a: string, old: inWords },
    });
  });
});

describe("results", () => {
  const output = (result: object) => outputOf(callResultSchema.parse(result));
  const gif = { type: "image", mimeType: "image/png", data: Buffer.from("GIF89a\x01\x00\x01\x00").toString("base64") };

  it("show one image, by its true type", () => {
    const { text, image } = output({ content: [{ ...gif, data: btoa("GIF89a") }, gif, gif] });
    expect(image).toEqual({ mediaType: "image/gif", base64: gif.data });
    expect(text).toMatch(/broken or too large.*\n.*1x1.*\n.*holds one image/);
  });

  it("name what cannot be shown", () => {
    const content = [{ type: "audio", mimeType: "audio/wav", data: "AAAA" }, { type: "hologram" }, 7];
    expect(output({ content }).text.split("\n")).toEqual([
      "[Audio (audio/wav, 3 bytes) cannot be shown.]",
      "[Content of type hologram is left out.]",
      "[Content of type malformed is left out.]",
    ]);
    expect(output({}).text).toBe("[The tool returned nothing.]");
  });

  it("add structured content unless the text repeats it", () => {
    const structuredContent = { a: 1, b: 2 };
    const beside = (text: string) => output({ content: [{ type: "text", text }], structuredContent }).text;
    expect(beside("Done.")).toBe('Done.\n{"a":1,"b":2}');
    expect(beside('{ "b": 2, "a": 1 }')).toBe('{ "b": 2, "a": 1 }');
  });
});
