// Makes the folder that a seat works in.
import { chmod, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { runSetup } from "../checks/verify.js";
import { messageOf } from "../base/errors.js";
import { entryAt, refuseLinks } from "../policy/paths.js";
import { denyAllBut, denyAllIn } from "../suite/run/secrecy.js";
import type { FolderOffer } from "../worker/queue/messages.js";
import { offeredTrees } from "../worker/queue/offered-trees.js";
import { NO_SOURCE, type SourceFolder } from "../workspace/source.js";
import { Folder } from "../workspace/folder.js";
import { gitIn, restoreRepository, writeNested } from "../workspace/side-work.js";
import { admitCommand, type WorkFolders } from "./ceiling.js";
import type { Installer } from "./installations.js";
import type { Machine } from "./machine.js";
import type { FolderLease, Project, RunPeer } from "./project.js";
import { Replica } from "./replica.js";

export interface PreparedFolder extends Omit<WorkFolders, "mainRoot"> {
  env: Record<string, string>;
  /** Nothing for a view, from which nothing is saved. */
  replica: Replica | undefined;
  setupProblem?: string;
  giveBack(): unknown;
}

interface Order {
  machine: Machine;
  peer: RunPeer;
  offer: FolderOffer;
  /** The seat's own folder. */
  dir: string;
  signal: AbortSignal;
}

async function makeWorkingFolder(path: string): Promise<void> {
  refuseLinks(path, "the working folder");
  await mkdir(path, { recursive: true });
}

/** The worker's own command stands in for the run's. It outlasts the seat, since others may be waiting for it. */
async function installerOf({ machine, offer }: Order, project: Project): Promise<Installer | undefined> {
  const { setup: own, verifyTimeout } = machine.plan.settings;
  const command = own ?? offer.setup?.command;
  if (command === undefined) return undefined;
  const groundsAt = (root: string): WorkFolders => ({
    root,
    cwd: join(root, offer.prefix),
    mainRoot: undefined,
    savedDirs: [],
  });
  if (!own) await admitCommand(command, groundsAt(project.store.repository.root), machine.ceiling);
  const run = async (root: string): Promise<void> => {
    const grounds = groundsAt(root);
    const wrap = own ? undefined : await admitCommand(command, grounds, machine.ceiling);
    const timeoutMs = offer.setup?.timeoutMs ?? verifyTimeout * 1000;
    machine.log("info", `Installing dependencies with \`${command}\`.`);
    await makeWorkingFolder(grounds.cwd);
    await runSetup(command, {
      wrap,
      cwd: grounds.cwd,
      env: machine.env,
      timeoutMs,
      signal: machine.signal,
    });
  };
  return { command, run };
}

async function prepareCopy(order: Order, project: Project): Promise<PreparedFolder> {
  const { machine, peer, offer, dir } = order;
  const { kind, start, tree, prefix } = offer;
  const lend = async (source: SourceFolder): Promise<FolderLease & { source: SourceFolder }> => ({
    ...(await (kind === "view" ? project.lendView(source, start, tree) : project.lendCopy(source, start, tree))),
    source,
  });
  const installer = await installerOf(order, project);
  const loan = await (installer ? project.installations.withSource(start, prefix, installer, lend) : lend(NO_SOURCE));
  const { root, folder } = loan.copy;
  const cwd = join(root, prefix);
  let env: PreparedFolder["env"];
  try {
    env = await project.environmentOf(loan.copy, loan.source, offer, machine.env);
    await writeNested(project.store, root, offer.nested ?? []);
    await makeWorkingFolder(cwd);
  } catch (error) {
    loan.giveBack();
    throw error;
  }
  const replica = kind === "view" ? undefined : new Replica(project, folder, peer, offer);
  return { root, cwd, savedDirs: [join(dir, "outputs")], env, replica, giveBack: loan.giveBack };
}

async function restoreBeyondTree(root: string, { beyondTree = [] }: FolderOffer): Promise<void> {
  for (const entry of beyondTree) {
    const path = join(root, entry.path);
    refuseLinks(path, entry.path);
    if (entry.isFolder) await mkdir(path, { recursive: true });
    if (entryAt(path)) await chmod(path, entry.mode);
  }
}

async function prepareWorkspace(
  { machine, peer, offer, dir, signal }: Order,
  project: Project,
): Promise<PreparedFolder> {
  const { store } = project;
  const { start, tree, startGitFolder, gitFolder, author, setup, nested = [] } = offer;
  const root = join(dir, "workspace");
  const seats = dirname(dir);
  const projects = dirname(store.repository.root);
  const secrecy = { deny: [denyAllBut(seats, dir), denyAllIn(projects)], hiddenPaths: [seats, projects] };
  const grounds = { root, cwd: root, mainRoot: undefined, savedDirs: [join(dir, "outputs")], secrecy };
  const wrap = setup && (await admitCommand(setup.command, grounds, machine.ceiling));
  const env = { ...machine.env, GIT_CEILING_DIRECTORIES: dir };
  const folder = new Folder(store, root);
  await mkdir(root);
  await folder.checkOut(start);
  if (startGitFolder) await restoreRepository(store, root, startGitFolder);
  for (const [key, value] of Object.entries((startGitFolder && author) || {}))
    await gitIn(store, root, ["config", "--", `user.${key}`, value]);
  await restoreBeyondTree(root, offer);

  const replica = new Replica(project, folder, peer, offer);
  const prepared = { ...grounds, env, replica, giveBack: () => replica.forget() };
  if (!setup) return writeNested(store, root, nested).then(() => prepared);
  try {
    await runSetup(setup.command, { wrap, cwd: root, env, timeoutMs: setup.timeoutMs, signal });
  } catch (error) {
    return { ...prepared, setupProblem: messageOf(error) };
  }
  if (setup.isNew) return replica.sync().then(() => prepared);
  await folder.read();
  await folder.checkOut(tree);
  await writeNested(store, root, nested);
  if (gitFolder) await replica.gitFolder.update(await replica.gitFolder.read(), gitFolder);
  await restoreBeyondTree(root, offer);
  return prepared;
}

export async function prepareFolder(order: Order): Promise<PreparedFolder> {
  const { machine, peer, offer } = order;
  const project = await machine.projectOf(offer);
  for (const tree of offeredTrees(offer)) await project.fetch(peer, tree);
  const excludes = Buffer.from(offer.excludes, "latin1");
  if (!excludes.equals(project.store.settings.excludes)) await project.store.setExcludes(excludes);
  return offer.kind === "workspace" ? prepareWorkspace(order, project) : prepareCopy(order, project);
}
