import { oneLine, plural } from "../base/text.js";
import { DEFAULT_TYPE } from "../config/agent-types.js";
import { ROOT_ID } from "../transcript/run-records.js";
import type { PreparedRun } from "./hosted-run.js";
import { type Job, startJob } from "./job.js";
import { type ItemSource, listItems } from "./kinds/items.js";
import { checkItemLimit, MapDriver } from "./kinds/map.js";
import { type Naming, underName } from "./named-run.js";
import { createRun, type RunOptions } from "./new-run.js";
import { prepareResume } from "./resume.js";
import { checkPrompt } from "./setup/check-prompt.js";
import { openSession } from "./setup/session.js";

export interface MapOptions extends RunOptions, ItemSource {
  /** Run only the first so many items. A resume does the rest. */
  limit?: number;
}

/** Starts one child for each item, with no parent model. `{item}` in the prompt stands for the item. */
export function map(options: MapOptions): Job {
  const { prompt, name, items: given, glob, exclude, limit, ...common } = { ...options };
  return startJob(common.signal, (lifetime) => {
    checkPrompt(prompt, "map");
    checkItemLimit(limit);
    const create = async (naming: Naming): Promise<PreparedRun> => {
      const items = await listItems({ items: given, glob, exclude, cwd: common.cwd });
      const stray = prompt.includes("{item}")
        ? undefined
        : /\{ *(item|file|filename|path|line)? *\}/i.exec(prompt)?.[0];
      if (stray)
        lifetime.warn(
          `The prompt has ${stray} but no {item}, which is what stands for the item. Each child is still told its item.`,
        );
      const repeats = items.length - new Set(items).size;
      if (repeats > 0)
        lifetime.warn(`${plural(repeats, "item repeats", "items repeat")} an earlier one, and will be run again.`);
      const session = await openSession("map", common, lifetime);
      const { isolates: isolated, settings } = session.plan;
      const children = {
        description: oneLine(prompt, 60),
        prompt,
        agentType: DEFAULT_TYPE,
        items,
        isolated,
        outputSchema: settings.jsonSchema,
      };
      const spawn = { type: "spawn", key: "map", parentId: ROOT_ID, background: false, ...children } as const;
      const created = await createRun(session, { prompt, forkedFrom: [], ...naming }, lifetime, (journal) =>
        journal.append(spawn),
      );
      return { ...created, driver: new MapDriver({ limit }) };
    };
    const takeUp = (id: string): Promise<PreparedRun> => prepareResume(id, { ...common, limit }, lifetime);
    // The patterns count, and not the files: the job itself may rename those.
    const job = { "the prompt": prompt, "the items": [given, [glob ?? []].flat(), [exclude ?? []].flat()] };
    return underName({ name, kind: "map", options: common, job, create, takeUp }, lifetime);
  });
}
