// Scripts in which each agent makes a list of calls, and every result is checked.
import assert from "node:assert/strict";
import { call } from "brood/testing";
import { range } from "../content.js";

/** @typedef {[tool: string, input: object, expected: string]} Step A call, and some text that its result must hold. */

/**
 * A map of `children` items, or with none a run in which the parent does the work itself.
 * @param {(item: string) => Step[]} stepsOf
 */
export function errand(stage, { children = 0, ...options }, stepsOf) {
  let finished = 0;
  stage.server.script = ({ item, turn, results: [result] }) => {
    const steps = stepsOf(item);
    if (turn > 0 && (result.isError || !result.text.includes(steps[turn - 1][2])))
      throw new Error(`${result.name} did not give ${steps[turn - 1][2]}: ${result.text.slice(0, 500)}`);
    if (turn < steps.length) return { calls: [call(steps[turn][0], steps[turn][1])] };
    finished++;
    return "Done.";
  };
  return {
    job: children ? mapOf(children, options) : { call: "run", prompt: "Do the work.", ...options },
    check(result) {
      assertCompleted(result, children);
      assert.equal(finished, children || 1);
    },
  };
}

export function mapOf(children, options) {
  return { call: "map", prompt: "Work on {item}", items: range(children).map(String), ...options };
}

export function assertCompleted({ agents }, children) {
  assert.equal(agents.filter(({ status }) => status === "completed").length, children + 1);
}

/** A floor: a command run `count` times, eight at once. */
export const repeated = (count, command) => `seq ${count} | xargs -P 8 -I{} ${command} >/dev/null`;
