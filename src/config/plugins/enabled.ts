import { join } from "node:path";
import { UsageError } from "../../base/errors.js";
import type { HookEntry } from "../../policy/hooks/config.js";
import { underKey } from "../files/document.js";
import { statOf } from "../files/text-file.js";
import { readHooks } from "../hooks.js";
import type { ConfigDir } from "../places.js";
import { orWarn, type Reading } from "../reading.js";
import type { Layer } from "../settings/layers.js";
import { IN_PLACE, type Installation, Installations, pluginsInPlace } from "./installed.js";
import { readPlugin } from "./manifest.js";
import type { Plugin } from "./plugin.js";

const MAX_PLUGINS = 200;

export interface LoadedPlugin extends Pick<Plugin, "id" | "name" | "root"> {
  /** Its programs, for the `PATH`. */
  binDir: string | undefined;
  /** Set if it has hooks or servers, which expect the folder to exist. */
  dataDir: string | undefined;
}

/** What one settings file says of a plugin. */
interface Switch {
  isOn: boolean;
  layer: Layer;
  origin: string;
}

/** The highest file decides. A plugin is the project's, and needs trust as its files do, unless the user has it on anyway. */
function choiceOf(
  id: string,
  layers: Layer[],
  foundIn: ConfigDir | undefined,
): { source: ConfigDir["source"]; origin: string | undefined; offByProject: boolean } | undefined {
  const switches = layers.flatMap((layer): Switch[] => {
    const value = layer.settings.enabledPlugins?.[id];
    return value === undefined ? [] : [{ isOn: value !== false, layer, origin: layer.origin(["enabledPlugins", id]) }];
  });
  const last = switches.at(-1);
  const own = switches.findLast(({ layer }) => !layer.isProjects);
  const isUsers = foundIn?.source !== "project" && (own?.isOn ?? foundIn !== undefined);
  const isOn = last?.isOn ?? foundIn !== undefined;
  if (!isOn && !isUsers) return undefined;
  const ownSource = own?.layer.source === "managed" || foundIn?.source === "managed" ? "managed" : "user";
  return { source: isUsers ? ownSource : "project", origin: last?.origin, offByProject: !isOn };
}

/** A project's values could end up in the commands of the user's plugins, so they do not count. */
function optionsOf(id: string, layers: Layer[]): Record<string, unknown> {
  const own = layers.filter(({ isProjects }) => !isProjects);
  return Object.assign({}, ...own.map(({ settings }) => settings.pluginConfigs?.[id]?.options));
}

/** Adds the plugins that are installed and enabled to `reading.pluginDirs`. A broken one is a warning. */
export async function readPlugins(
  reading: Reading,
  layers: Layer[],
  runsHooks: (dir: ConfigDir) => boolean,
): Promise<{ plugins: LoadedPlugin[]; hooks: HookEntry[] }> {
  const { review, warnings } = reading;
  const installations = new Installations(reading);
  const inPlace = new Map<string, { installation: Installation; dir: ConfigDir }>();
  // Of two with one name the user's wins, as with skills.
  for (const dir of reading.dirs.toSorted((a, b) => Number(b.source === "project") - Number(a.source === "project"))) {
    for (const installation of pluginsInPlace(dir, reading)) inPlace.set(installation.id, { installation, dir });
  }
  const named = layers.flatMap(({ settings }) => Object.keys(settings.enabledPlugins ?? {}));
  const ids = new Set([...named.filter((id) => !id.endsWith(`@${IN_PLACE}`)), ...inPlace.keys()]);
  const chosen = [...ids]
    .flatMap((id) => {
      const choice = choiceOf(id, layers, inPlace.get(id)?.dir);
      return choice ? [{ id, ...choice }] : [];
    })
    // So that a project cannot put one of its own in the place of the user's.
    .sort((a, b) => Number(a.source === "project") - Number(b.source === "project"));

  const plugins: LoadedPlugin[] = [];
  const hooks: HookEntry[] = [];
  for (const { id, source, origin: switchedAt, offByProject } of chosen) {
    await orWarn(warnings, `The plugin ${id} is not loaded.`, async () => {
      const found = inPlace.get(id)?.installation;
      const origin = switchedAt ?? `${found?.root}:1`;
      const notes = { warnings: [], unsupported: [] };
      const plugin = await readPlugin(found ?? (await installations.find(id, origin)), optionsOf(id, layers), notes);
      const { name, root, hookFiles, serverFiles } = plugin;
      if (!switchedAt && !plugin.defaultEnabled) return;
      const what = `turns off your plugin ${id}, and with it its hooks`;
      if (offByProject && (hookFiles.length === 0 || review.admits({ origin, what }))) return;
      const namesake = plugins.find((other) => other.name === name);
      if (namesake) throw new UsageError(`${origin}: the plugin ${namesake.id} is named ${name} too.`);
      if (plugins.length === MAX_PLUGINS) throw new UsageError(`${origin}: there are over ${MAX_PLUGINS} plugins.`);

      const dir = { path: root, source, plugin };
      const isProjects = source === "project";
      // First of its parts: without a guard that cannot be understood, the rest must not load.
      const files = runsHooks(dir) ? hookFiles.map((file) => underKey(file, "hooks")) : [];
      hooks.push(...files.flatMap((file) => readHooks(file, "hooks", isProjects, reading, { plugin })));
      const binDir = join(root, "bin");
      const hasPrograms =
        statOf(binDir)?.isDirectory() && (!isProjects || review.admits({ origin, what: `adds ${binDir} to PATH` }));
      const dataDir = hookFiles.length + serverFiles.length > 0 ? plugin.dataDir : undefined;
      plugins.push({ id, name, root, dataDir, binDir: hasPrograms ? binDir : undefined });
      reading.pluginDirs.push(dir);
      reading.origins[`plugins.${id}`] = origin;
      warnings.push(...notes.warnings);
      reading.unsupported.push(...notes.unsupported);
    });
  }
  return { plugins, hooks };
}
