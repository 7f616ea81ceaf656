import { UsageError } from "../../base/errors.js";
import type { KindName } from "../../transcript/kinds.js";
import type { RunState } from "../../transcript/run-state.js";
import { agentResumer } from "./agent.js";
import type { Resumer } from "./driver.js";
import { mapResumer } from "./map.js";
import { workflowResumer } from "./workflow.js";

/** A suite has a command of its own, as it reads its cases again. */
const RESUMERS: Record<KindName, Resumer | undefined> = {
  run: agentResumer,
  map: mapResumer,
  suite: undefined,
  workflow: workflowResumer,
};

export function resumerOf({ header: { id, kind }, kind: { resume } }: RunState): Resumer {
  const resumer = RESUMERS[kind];
  if (resumer) return resumer;
  throw new UsageError(`Run ${id} is a ${kind}. Go on with it by \`brood ${resume} ${id}\`.`);
}
