import fc from "fast-check";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { rewriting } from "../../src/base/rewrite-paths.js";
import { Channel, type Frame } from "../../src/worker/queue/channel.js";

const LEASE_MS = 30_000;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Two ends, and the frames on their way to each. */
function pair() {
  const ends = [0, 1].map((side) => {
    const inbox: Frame[] = [];
    const received: string[] = [];
    const channel: Channel = new Channel("c", LEASE_MS, (frame) => ends[1 - side]?.inbox.push(structuredClone(frame)));
    channel.onMessage = (message) => received.push(message);
    return { channel, inbox, received, sent: [] as string[] };
  });
  const pass = (ms: number) => {
    vi.advanceTimersByTime(ms);
    for (const { channel } of ends) channel.tick();
  };
  const deliverAll = () => {
    while (ends.some(({ inbox }) => inbox.length > 0))
      for (const { channel, inbox } of ends) for (const frame of inbox.splice(0)) channel.receive(frame);
  };
  return { ends: ends as [(typeof ends)[0], (typeof ends)[0]], pass, deliverAll };
}

it("delivers each message once and in order, whatever is lost or doubled on the way", () => {
  const side = fc.constantFrom(0, 1);
  const step = fc.oneof(
    fc.record({ send: side, length: fc.constantFrom(1, 50, 300_000, 2_500_000) }),
    fc.record({ side, fate: fc.constantFrom("arrives", "lost", "doubled") }),
    fc.record({ waitMs: fc.integer({ min: 0, max: 300 }) }),
  );
  fc.assert(
    fc.property(fc.array(step, { maxLength: 40 }), (steps) => {
      const { ends, pass, deliverAll } = pair();
      for (const [index, next] of steps.entries()) {
        if ("waitMs" in next) pass(next.waitMs);
        else if ("send" in next) {
          const message = `${index}😀`.padEnd(next.length, "x");
          ends[next.send].sent.push(message);
          ends[next.send].channel.send(message);
        } else {
          const { inbox, channel } = ends[next.side];
          const frame = next.fate === "doubled" ? inbox[0] : inbox.shift();
          if (frame && next.fate !== "lost") channel.receive(frame);
        }
      }
      for (let second = 0; second < 5; second++) {
        pass(1000);
        deliverAll();
      }
      const brief = (messages: string[]) => messages.map((message) => [message.slice(0, 8), message.length]);
      expect(brief(ends[0].received)).toEqual(brief(ends[1].sent));
      expect(brief(ends[1].received)).toEqual(brief(ends[0].sent));
    }),
  );
});

it("stays open while it is quiet, and acts on nothing that comes after a lease of silence", async () => {
  const { ends, pass, deliverAll } = pair();
  for (let second = 0; second < 100; second++) {
    pass(1000);
    deliverAll();
  }
  expect(ends[0].channel.isOpen).toBe(true);
  ends[1].channel.send("a permit");
  // As in a process that was frozen: the message is read before any timer has run.
  vi.advanceTimersByTime(LEASE_MS + 1);
  deliverAll();
  expect(ends[0].received).toEqual([]);
  expect(await ends[0].channel.closed).toBe("nothing was heard for 30 s");
});

it("rewrites whole folder names only, the innermost first, and only once", () => {
  const rewrite = rewriting(
    new Map([
      ["/run", "/seat"],
      ["/run/copies/1", "/run/x (y)"],
    ]),
  );
  expect(
    rewrite({ said: ["See /run/copies/1/a.ts, /run/copies/12 and /run.", "/runner /a/run /run.bak", 3, null] }),
  ).toEqual({
    said: ["See /run/x (y)/a.ts, /seat/copies/12 and /seat.", "/runner /a/run /run.bak", 3, null],
  });
});
