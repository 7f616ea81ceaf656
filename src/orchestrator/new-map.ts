import { oneLine } from "../base/text.js";
import { DEFAULT_TYPE } from "../config/agent-types.js";
import type { Draft } from "../transcript/jsonl.js";
import { ROOT_ID, type RunRecordOf } from "../transcript/run-records.js";
import type { PreparedRun } from "./hosted-run.js";
import { type Job, startJob } from "./job.js";
import { billOf, type MapBill } from "./kinds/estimate.js";
import { checkItems } from "./kinds/item-checks.js";
import { type ItemSource, listItems } from "./kinds/items.js";
import { checkItemLimit, ITEMS_KEY, MapDriver } from "./kinds/map.js";
import { type Naming, underName } from "./named-run.js";
import { createRun, type RunOptions } from "./new-run.js";
import { prepareResume } from "./resume.js";
import type { ReusePreview } from "./reuse/preview.js";
import { checkPrompt } from "./setup/check-prompt.js";
import type { CommonOptions } from "./setup/run-options.js";
import { drySession, openSession, type Session } from "./setup/session.js";

export interface MapOptions extends RunOptions, ItemSource {
  /** Run only the first so many items. A resume does the rest. */
  limit?: number;
}

/** What a map would do and cost. */
export interface MapPreview extends MapBill {
  /** Those within `limit`, which the figures are for, and how many there are in all. */
  items: string[];
  total: number;
  warnings: string[];
  /** With `reuse`: which of them would run, and why. The figures are then for those alone. */
  reuse: ReusePreview | null;
}

type Parts = Pick<MapOptions, "prompt" | "name" | "limit"> & { source: ItemSource; common: CommonOptions };

function partsOf(options: MapOptions): Parts {
  const { prompt, name, limit, items, itemsFile, glob, exclude, ...common } = { ...options };
  const source = { items, itemsFile, glob, exclude, cwd: common.cwd, prompt };
  return { prompt, name, limit, source, common };
}

function spawnOf({ plan, agentTypes }: Session, prompt: string, items: string[]): Draft<RunRecordOf<"spawn">> {
  const { agent: agentType = DEFAULT_TYPE, jsonSchema: outputSchema } = plan.settings;
  const isolated = plan.isolates && !agentTypes.get(agentType)?.readOnly;
  const children = { description: oneLine(prompt, 60), prompt, agentType, items, isolated, outputSchema };
  return { type: "spawn", key: ITEMS_KEY, parentId: ROOT_ID, background: false, ...children };
}

/** Starts one child for each item, with no parent model. `{item}` in the prompt stands for the item. */
export function map(options: MapOptions): Job {
  const { prompt, name, limit, source, common } = partsOf(options);
  return startJob(common.signal, async (lifetime) => {
    checkPrompt(prompt, "map");
    checkItemLimit(limit);
    const patterns = [source.glob ?? []].flat();
    const list = (): Promise<string[]> => listItems(source, (message) => lifetime.warn(message));
    // For a name, the patterns count and not the files: the job itself may rename those.
    const listed = patterns.length > 0 ? undefined : await list();
    const job = { "the prompt": prompt, "the items": listed ?? [patterns, [source.exclude ?? []].flat()] };

    const create = async (naming: Naming): Promise<PreparedRun> => {
      const items = listed ?? (await list());
      const session = await openSession("map", common, lifetime);
      for (const warning of checkItems(prompt, items, session.plan.settings)) lifetime.warn(warning);
      const spawn = spawnOf(session, prompt, items);
      const origin = { prompt, forkedFrom: [], ...naming };
      const created = await createRun(session, origin, lifetime, (journal, text) =>
        journal.append({ ...spawn, prompt: text }),
      );
      return { ...created, driver: new MapDriver({ limit }) };
    };
    const takeUp = (id: string): Promise<PreparedRun> => prepareResume(id, { ...common, limit }, lifetime);
    return underName({ name, kind: "map", options: common, job, create, takeUp }, lifetime);
  });
}

/** It needs no key, sends nothing, and starts no hook or server. */
export async function previewMap(options: MapOptions): Promise<MapPreview> {
  const { prompt, limit, source, common } = partsOf(options);
  checkPrompt(prompt, "map");
  checkItemLimit(limit);
  const warnings: string[] = [];
  const all = await listItems(source, (message) => void warnings.push(message));
  const session = await drySession("map", common);
  if (session.plan.settings.batch) (await import("./batches/client.js")).batchesOf(session.plan.models.child);
  const items = all.slice(0, limit);
  warnings.push(...checkItems(prompt, all, session.plan.settings));
  const wantsReuse = (common.reuse ?? session.plan.settings.reuse) !== undefined;
  const reuse = wantsReuse
    ? await (await import("./reuse/preview.js")).previewItems(session, spawnOf(session, prompt, items))
    : null;
  const bought = items.filter((_, index) => reuse?.children[index]?.why !== null);
  return { items, total: all.length, warnings, reuse, ...billOf(session, prompt, bought) };
}
