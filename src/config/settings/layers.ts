import { dirname, join, resolve } from "node:path";
import { UsageError } from "../../base/errors.js";
import { type Document, parseAt } from "../files/document.js";
import { parseJson } from "../files/json.js";
import { entriesOf, readText, statOf } from "../files/text-file.js";
import { MANAGED_BROOD_DIR, MANAGED_CLAUDE_DIR, projectDirs, type SettingSource } from "../places.js";
import type { Reading } from "../reading.js";
import { type FileSettings, fileSchema } from "./schema.js";
import { noteUnknownKeys } from "./unknown-keys.js";

interface LayerFile {
  path: string;
  source: SettingSource;
  /** The project folder that it configures, or else the folder that holds it. */
  folder: string;
}

export interface Layer extends LayerFile, Document {
  settings: FileSettings;
  /** It is the project's, so it may only tighten until it is trusted. */
  isProjects: boolean;
}

/** From the lowest rank to the highest. */
export async function readLayers(reading: Reading): Promise<Layer[]> {
  const layers: Layer[] = [];
  for (const file of layerFiles(reading)) {
    const isProjects = file.source === "project" || file.source === "local";
    // Even a link that is left out is read, so that its deny rules hold. What loosens is left out by itself.
    if (isProjects) reading.review.admitsPath(file.path);
    const text = readText(file.path);
    if (text === undefined) continue;
    const document = await parseJson(file.path, text);
    const schema = fileSchema();
    noteUnknownKeys(document, Object.keys(schema.shape), reading);
    layers.push({ ...file, ...document, isProjects, settings: parseAt(schema, document.fields, document, []) });
  }
  return layers;
}

function layerFiles({ dirs, project, home, sources, warnings }: Reading): LayerFile[] {
  const inProject = (source: SettingSource, name: string): LayerFile[] =>
    (sources.includes(source) ? projectDirs(project.folders, home) : []).map(({ path }) => ({
      path: join(path, name),
      source,
      folder: dirname(path),
    }));
  const own = (source: SettingSource, path: string): LayerFile => ({ path, source, folder: dirname(path) });
  return [
    ...dirs.filter(({ source }) => source === "user").map(({ path }) => own("user", join(path, "settings.json"))),
    ...inProject("project", "settings.json"),
    ...inProject("local", "settings.local.json"),
    ...managedFiles(warnings).map((path) => own("managed", path)),
  ];
}

function managedFiles(warnings: string[]): string[] {
  const named = process.env.BROOD_MANAGED_SETTINGS;
  if (named && !statOf(named)) throw new UsageError(`BROOD_MANAGED_SETTINGS names ${named}, which does not exist.`);
  return [
    ...(named ? [resolve(named)] : []),
    join(MANAGED_CLAUDE_DIR, "managed-settings.json"),
    ...entriesOf(join(MANAGED_CLAUDE_DIR, "managed-settings.d"), warnings).filter((path) => path.endsWith(".json")),
    join(MANAGED_BROOD_DIR, "settings.json"),
  ];
}
