import { expect, test } from "vitest";
import { type Place, ServerQueue } from "../../src/orchestrator/admission/server-queue.js";

const STALL_MS = 120;

function queueOf(requests: number) {
  const clock = { now: 0 };
  const queue = new ServerQueue(STALL_MS, () => clock.now);
  const places = Array.from({ length: requests }, () => queue.enter()) as [Place, Place, Place];
  const answer = (place: Place, at: number) => {
    clock.now = at;
    queue.begin(place);
    queue.leave(place, true);
  };
  return { clock, queue, places, answer };
}

test("a server that answers nothing has stalled", () => {
  const { clock, queue, places } = queueOf(3);
  clock.now = STALL_MS;
  expect(places.map((place) => queue.patience(place, STALL_MS))).toEqual([0, 0, 0]);
});

test("a request that is lost among others waits no longer than they do, and limits nothing", () => {
  const { clock, queue, places, answer } = queueOf(2);
  answer(places[0], 50);
  const patience = [120, 170].map((now) => ((clock.now = now), queue.patience(places[1], STALL_MS)));
  queue.leave(places[1], false);
  expect([patience, queue.limit]).toEqual([[50, 0], Infinity]);
});

test("one that a later request has passed is in no queue, and nor is a reply that breaks off", () => {
  const { clock, queue, places, answer } = queueOf(3);
  answer(places[0], 10);
  queue.begin(places[1]);
  clock.now = STALL_MS;
  expect(places.slice(1).map((place) => queue.patience(place, STALL_MS))).toEqual([0, STALL_MS]);
  queue.begin(queue.enter());
  expect(queue.patience(places[2], STALL_MS)).toBe(0);
});

test("the limit is what the server got through in time, and grows while the server keeps up", () => {
  const { clock, queue, places, answer } = queueOf(2);
  answer(places[0], 100);
  answer(places[1], 200);
  const limits = [queue.limit];
  for (const waitMs of [100, 1]) {
    answer(queue.enter(), clock.now + waitMs);
    limits.push(queue.limit);
  }
  expect(limits).toEqual([1, 1, 2]);
});
