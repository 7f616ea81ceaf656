// Finds a workflow by its name, among the saved and the bundled ones.
import { fileURLToPath } from "node:url";
import { messageOf, UsageError } from "../base/errors.js";
import { firstNames } from "../base/text.js";
import { nearMiss } from "../config/files/near-miss.js";
import { readText } from "../config/files/text-file.js";
import { findNamed } from "../config/names.js";
import type { UserFiles } from "../config/user-files.js";
import { type SavedWorkflow, workflowsIn } from "../config/workflows.js";
import { parseScript, type Script } from "./script.js";

/** Names a bundled workflow, even if a saved one has its name. */
const BUNDLED_PREFIX = "brood:";
const NAMES_SHOWN = 30;

type Saved = UserFiles["workflows"];

export interface WorkflowListing {
  name: string;
  description: string;
  whenToUse: string | null;
  source: SavedWorkflow["from"];
  file: string;
  /** It is the project's, and runs only once that is trusted. */
  needsTrust: boolean;
  /** Why it cannot run, if it cannot. */
  problem: string | null;
}

async function allOf({ scripts }: Saved): Promise<SavedWorkflow[]> {
  return [
    ...scripts,
    ...(await workflowsIn(
      fileURLToPath(new URL("../workflows", import.meta.url)),
      { from: "bundled", prefix: "" },
      [],
    )),
  ];
}

function listingOf(saved: SavedWorkflow, { untrusted }: Saved): WorkflowListing {
  const about = {
    source: saved.from,
    file: saved.file,
    needsTrust: saved.from === "project" && untrusted !== undefined,
  };
  try {
    const { name, description, whenToUse = null } = parseScript(saved).meta;
    return { name: saved.prefix + name, description, whenToUse, ...about, problem: null };
  } catch (error) {
    return { name: saved.prefix + saved.stem, description: "", whenToUse: null, ...about, problem: messageOf(error) };
  }
}

/** Of two with one name, only the one that would run. */
export async function listAll(saved: Saved): Promise<WorkflowListing[]> {
  const listings = (await allOf(saved)).map((each) => listingOf(each, saved));
  return listings.filter(({ name }, index) => listings.findIndex((other) => other.name === name) === index);
}

/** By the name in its meta, or else that of its file. */
export async function findWorkflow(name: string, saved: Saved): Promise<Script> {
  const wanted = name.startsWith(BUNDLED_PREFIX) ? name.slice(BUNDLED_PREFIX.length) : name;
  const all = (await allOf(saved)).filter(({ from }) => wanted === name || from === "bundled");
  const named = all.flatMap((script) =>
    [...new Set([listingOf(script, saved).name, script.prefix + script.stem])].map((name) => ({ name, script })),
  );
  const found = findNamed(named, wanted)?.script;
  if (found?.from === "project" && saved.untrusted) throw saved.untrusted;
  if (found) return parseScript(found);
  const names = (await listAll(saved)).flatMap((each) => (each.problem ? [] : [each.name]));
  const meant = nearMiss(name, names);
  throw new UsageError(
    `There is no workflow named "${name}". ${meant ? `Did you mean ${meant}?` : `There are: ${firstNames(names, NAMES_SHOWN)}.`}`,
  );
}

export function readScript(file: string): Script {
  const source = readText(file);
  if (source === undefined) throw new UsageError(`There is no file ${file}.`);
  return parseScript({ file, source });
}
