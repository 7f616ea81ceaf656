import { map } from "brood";
import { call } from "brood/testing";
import { expect, test } from "vitest";
import { providerScene } from "../model/fronts.js";
import { KEY, WAYS } from "../support/providers/index.js";
import { statuses } from "../support/scene.js";
import { describeQueue, tap, workerOf } from "./fleet.js";

describeQueue("redis", "other providers", (queueServer) => {
  test.for(["google", "bedrock"] as const)(
    "a worker reaches %s at its listed price, and no key crosses the queue",
    async (name) => {
      const stage = await providerScene(({ turn }) =>
        turn === 0 ? { thinking: "First this.", calls: [call("TodoWrite", { todos: [] })] } : "fine",
      );
      const { returned, refused } = await stage.reach(WAYS[name]);
      const wire = await tap(queueServer().url);
      await workerOf(stage, wire.url, { maxBudgetUsd: 5 });
      const result = await map({
        ...stage.unkeyed,
        prompt: "do {item}",
        items: ["a"],
        model: WAYS[name].model,
        queue: wire.url,
      }).result;
      expect([statuses(result), refused]).toEqual([["completed"], []]);
      expect(returned).toContain("First this.");
      expect(wire.text()).toContain(WAYS[name].model);
      expect(wire.text()).not.toContain(KEY);
    },
  );
});
