// Turns a run's task into this machine's terms: its folders, its key, its limits.
import { join } from "node:path";
import { projectAt } from "../config/places.js";
import type { AgentSetup, Assignment } from "../loop/agent.js";
import { isInside } from "../policy/paths.js";
import { text } from "../transcript/content.js";
import { runPaths } from "../transcript/run-paths.js";
import type { FolderOffer, WorkerApi } from "../worker/queue/messages.js";
import type { Takes } from "../worker/queue/peer.js";
import { policyIn, withinLimits } from "./ceiling.js";
import type { PreparedFolder } from "./prepare-folder.js";
import type { Machine } from "./machine.js";
import { rewriting } from "../base/rewrite-paths.js";
import type { ShippingTarget } from "./shipping.js";

const TOLD_FOLDER = /^\{[^[]*"type":"user"[^[]*"folder":("(?:[^"\\]|\\.)*")/gm;

export interface Opened {
  machine: Machine;
  prepared: PreparedFolder;
  offer: FolderOffer;
  /** The seat's folder, which stands for the run's. */
  dir: string;
  runDir: string;
  workerName: string;
}

type Task = Takes<WorkerApi, "run">;
type Rewrites = Pick<ShippingTarget, "toRun" | "toWorker" | "hooksToWorker">;

function rewritesOf({ prepared, offer, dir, runDir }: Opened, { transcript }: Task): Rewrites {
  const ofRun = [runPaths.outputs, runPaths.agents].map((folderIn) => [folderIn(runDir), folderIn(dir)] as const);
  const all = [...ofRun, [offer.root, prepared.root] as const];
  // Its history has paths of each folder that it has worked in.
  const earlier = Array.from(transcript.matchAll(TOLD_FOLDER), ([, folder = ""]) => JSON.parse(folder) as string);
  const cwd = offer.root + prepared.cwd.slice(prepared.root.length);
  const back = [
    ...earlier.map((folder) => [folder, cwd] as const),
    ...all.map(([there, here]) => [here, there] as const),
  ];
  return {
    toRun: rewriting(new Map(back)),
    // The user's own folder may be /app, and then /app/settings in a brief need not be a path.
    toWorker: rewriting(new Map(offer.kind === "view" ? ofRun : all)),
    hooksToWorker: rewriting(new Map(all)),
  };
}

/** The last block of a prompt tells of the folder and the platform. */
function promptOf({ offer }: Opened, { assignment: { prompt } }: Task, rewrites: Rewrites): Assignment["prompt"] {
  const environment = rewrites
    .hooksToWorker(prompt.at(-1)?.text ?? "")
    .replace(/^Platform: \w+/m, `Platform: ${process.platform}`)
    .replace(
      /^Stay on this branch\..*?(?=<\/environment>|$)/m,
      "The copy has one commit, and none of the user's history.",
    );
  const origin = `\nYou are on another machine than your parent. Your folder is a copy of ${offer.root}, and stands for it. The copy has no history: git diff, git status and git log tell nothing of the user's changes or commits.`;
  return [...rewrites.toWorker(prompt.slice(0, -1)), text(environment + (offer.kind === "view" ? origin : ""))];
}

export function localize(
  opened: Opened,
  task: Task,
): { setup: AgentSetup; assignment: Assignment; route: Omit<ShippingTarget, "peer" | "ticket"> } {
  const { machine, prepared, offer, dir, workerName } = opened;
  const { setup: given, assignment, policy } = task;
  // Instructions may import any file of their project, which must not be one that the worker's home lies in.
  const isOwnProject = isInside(prepared.root, projectAt(prepared.cwd).root);
  const instructionChoices = isOwnProject ? given.instructionChoices : undefined;
  const mainRoot = offer.kind === "workspace" ? undefined : (policy.copy?.mainRoot ?? offer.root);
  const rewrites = rewritesOf(opened, task);
  const withheld = offer.withheld?.map((path) => join(prepared.root, path));
  return {
    setup: {
      ...given,
      ...withinLimits(given, machine.plan),
      hostedTools: new Map(given.hostedTools),
      hookEvents: new Set(given.hookEvents),
      withheld: new Map(given.withheld),
      reportBytes: given.reportBytes ?? Infinity,
      instructionChoices: instructionChoices && { ...instructionChoices, ownRuleDirs: [] },
      runDir: dir,
      connections: machine.connections,
      env: prepared.env,
      policy: policyIn({ ...prepared, mainRoot }, policy, { ...machine.ceiling, workerName, withheld }),
    },
    assignment: {
      ...assignment,
      environment: undefined,
      standsFor: offer.kind === "view" ? offer.root : undefined,
      prompt: promptOf(opened, task, rewrites),
    },
    route: {
      ...rewrites,
      agentName: assignment.name,
      replica: prepared.replica,
      transcriptPath: runPaths.transcript(dir, assignment.name),
      outputsDir: runPaths.outputs(dir, assignment.headId),
    },
  };
}
