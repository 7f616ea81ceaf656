import fc from "fast-check";
import { expect, test } from "vitest";
import { parseEvent } from "../../src/model/messages/event.js";
import { ReplyAssembler } from "../../src/model/messages/stream.js";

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

const framed = (events: { type: string }[]) =>
  events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
const newAssembler = () => new ReplyAssembler({ onDelta: undefined }, () => undefined);

test("what a gateway puts between events is passed over, and the last signature stands", () => {
  const signed = (signature: string) => ({
    type: "content_block_delta",
    index: 0,
    delta: { type: "signature_delta", signature },
  });
  const events = [
    { type: "message_start", message: {} },
    { type: "content_block_start", index: 0, content_block: { type: "thinking", thinking: "Hm.", signature: "a" } },
    signed("b"),
    signed("c"),
    { type: "message_delta", delta: { stop_reason: "end_turn" } },
    { type: "message_stop" },
  ];
  const assembler = newAssembler();
  assembler.feed(framed(events).join("data: keep-alive\n\nevent: heartbeat\ndata:\n\n: comment\n\n"));
  expect(assembler.finish()?.content).toEqual([{ type: "thinking", thinking: "Hm.", signature: "c" }]);
});

test.each(['{"error":{"type":"overloaded_error","message":"Busy"}}', "Busy"])(
  "the error event %s is thrown",
  (data) => {
    expect(() => newAssembler().feed(`event: error\ndata: ${data}\n\n`)).toThrow(/^Busy/);
  },
);
