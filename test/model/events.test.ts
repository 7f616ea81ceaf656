import fc from "fast-check";
import { expect, test } from "vitest";
import { parseEvent } from "../../src/model/anthropic-event.js";

function outcomeOf(parse: (data: string) => unknown, data: string): unknown {
  try {
    return parse(data);
  } catch (error) {
    return (error as Error).name;
  }
}

const anyText = fc.string({
  unit: fc.oneof(fc.constantFrom(...'"\\}{,:\n u0'.split("")), fc.nat(0xffff).map(String.fromCharCode)),
});
const anyDelta = fc
  .tuple(fc.nat(), anyText, fc.nat(3))
  .map(
    ([index, text, padding]) =>
      `{"type":"content_block_delta","index":${index},"delta":{"type":"text_delta","text":${JSON.stringify(text)}}${" ".repeat(padding)}}`,
  );
const insertion = fc.oneof(anyText, fc.constantFrom("", "0", "-", "e1", '","text":"b', ',"index":7', "\\u00e9", "\t"));

test("an event is read as JSON.parse reads it, whatever is done to a text delta", () => {
  fc.assert(
    fc.property(anyDelta, fc.nat(), fc.nat(2), insertion, (delta, place, cut, inserted) => {
      const at = place % (delta.length + 1);
      for (const data of [delta, delta.slice(0, at) + inserted + delta.slice(at + cut)])
        expect(outcomeOf(parseEvent, data)).toEqual(outcomeOf(JSON.parse, data));
    }),
    { numRuns: 5000 },
  );
});

test.each(["a", "\n"])("a delta of millions of %j is read", (character) => {
  const event = { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: character.repeat(2e7) } };
  expect(parseEvent(JSON.stringify(event))).toEqual(event);
});
