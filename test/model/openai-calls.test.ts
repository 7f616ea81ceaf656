import fc from "fast-check";
import { expect, test } from "vitest";
import { CallCollector } from "../../src/model/chat/calls.js";

test("a call is told of at the last character of its arguments, whatever they hold", () => {
  const text = fc.string({ unit: fc.constantFrom("{", "}", '"', "\\", "a") });
  fc.assert(
    fc.property(text, text, (key, value) => {
      const input = { [key]: { value }, more: [{}] };
      const collector = new CallCollector();
      const told: unknown[] = [];
      for (const character of JSON.stringify(input)) {
        expect(told).toEqual([]);
        collector.add({ index: 0, id: "id", function: { name: "Write", arguments: character } });
        collector.tellWhole((call) => told.push(call.input));
      }
      expect(told).toEqual([input]);
    }),
  );
});
