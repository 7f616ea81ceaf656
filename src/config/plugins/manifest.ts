import { join, resolve } from "node:path";
import * as z from "zod";
import { UsageError } from "../../base/errors.js";
import { isRecord } from "../../base/records.js";
import { isInside, realPath } from "../../policy/paths.js";
import { type Document, documentAt, parseAt } from "../files/document.js";
import { readJson } from "../files/json.js";
import { statOf } from "../files/text-file.js";
import { type Installation, MANIFEST, pluginsHome } from "./installed.js";
import { type FileKind, optionVariable, type Plugin } from "./plugin.js";

/** What Claude Code runs and brood does not, as a key of the manifest or a file in the plugin. */
const UNSUPPORTED_KEYS = ["lspServers", "outputStyles", "channels", "monitors", "themes", "experimental"];
const UNSUPPORTED_FILES = [".lsp.json", "output-styles", "monitors", "themes", "settings.json"];

const asList = (value: unknown): unknown[] => [value ?? []].flat();
const paths = z.preprocess(asList, z.array(z.string({ error: "must be a path" })));
const pathsOrInline = z.preprocess(
  asList,
  z.array(z.union([z.string(), z.record(z.string(), z.unknown())], { error: "must be a path or an object" })),
);
const manifestSchema = z.object({
  name: z
    .string({ error: "must be text" })
    .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,99}$/u, "must hold only letters, digits and hyphens")
    .optional(),
  defaultEnabled: z.boolean().catch(true),
  agents: paths,
  commands: paths,
  skills: paths,
  workflows: paths,
  hooks: pathsOrInline,
  mcpServers: pathsOrInline,
  userConfig: z
    .record(z.string(), z.object({ default: z.unknown().optional(), required: z.boolean().catch(false) }))
    .default({}),
});

/** The plugin's own manifest, or its marketplace's entry for it. */
interface Manifest {
  document: Document;
  declared: z.infer<typeof manifestSchema>;
}

/** Throws a UsageError if it is broken. `options` are the user's values for its `userConfig`. */
export async function readPlugin(
  { id, root, listing }: Installation,
  options: Record<string, unknown>,
  notes: { warnings: string[]; unsupported: string[] },
): Promise<Plugin & { defaultEnabled: boolean }> {
  const own = await readJson(pathIn(root, MANIFEST, `${root}:1`));
  const manifests = [own ?? [], listing ?? []]
    .flat()
    .map((document): Manifest => ({ document, declared: parseAt(manifestSchema, document.fields, document, []) }));
  for (const { document } of manifests) {
    const keys = UNSUPPORTED_KEYS.filter((key) => key in document.fields);
    notes.unsupported.push(...keys.map((key) => `${document.origin([key])}: ${key}`));
  }
  const files = UNSUPPORTED_FILES.filter((name) => statOf(join(root, name)));
  notes.unsupported.push(...files.map((name) => `${join(root, name)}:1: a plugin's ${name}`));

  const dataDir = join(pluginsHome(), "data", id.replace(/[^\w-]/g, "-"));
  const placesOf = (kind: FileKind): string[] => listedPlaces(root, manifests, kind, notes.warnings);
  const orUsual = (kind: FileKind): string[] =>
    manifests.some(({ document }) => kind in document.fields) ? placesOf(kind) : [join(root, kind)];
  // A marketplace may cut several plugins from its one folder, each with some of the skills.
  const isCutFromShared = /^\.\/?$/.test(String(listing?.fields.source));
  const usualSkills = statOf(join(root, "skills")) ? join(root, "skills") : root;
  const skills = placesOf("skills");
  return {
    id,
    name: manifests.find(({ declared }) => declared.name)?.declared.name ?? (id.split("@")[0] as string),
    root,
    dataDir,
    places: {
      agents: orUsual("agents"),
      commands: orUsual("commands"),
      workflows: orUsual("workflows"),
      skills: skills.length > 0 && (isCutFromShared || usualSkills === root) ? skills : [usualSkills, ...skills],
    },
    hookFiles: await configFiles(root, manifests, "hooks", "hooks/hooks.json", notes.unsupported),
    serverFiles: await configFiles(root, manifests, "mcpServers", ".mcp.json", notes.unsupported),
    env: { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: dataDir, ...optionVariables(manifests, options) },
    defaultEnabled: manifests.every(({ declared }) => declared.defaultEnabled),
  };
}

function pathIn(root: string, written: string, origin: string): string {
  const path = resolve(root, written.replace("${CLAUDE_PLUGIN_ROOT}", "."));
  if (!isInside(root, realPath(path))) throw new UsageError(`${origin}: ${written} leads out of the plugin's folder.`);
  return path;
}

function listedPlaces(root: string, manifests: Manifest[], kind: FileKind, warnings: string[]): string[] {
  return manifests.flatMap(({ document, declared }) =>
    declared[kind].flatMap((written) => {
      const origin = document.origin([kind]);
      const path = pathIn(root, written, origin);
      if (statOf(path)) return [path];
      warnings.push(`${origin}: ${kind} lists ${written}, which is not in the plugin.`);
      return [];
    }),
  );
}

/** The usual file, the files that a manifest names, and what it holds itself. */
async function configFiles(
  root: string,
  manifests: Manifest[],
  key: "hooks" | "mcpServers",
  usual: string,
  unsupported: string[],
): Promise<Document[]> {
  const usualPath = pathIn(root, usual, `${root}:1`);
  const found = new Map<unknown, Document | undefined>([[usualPath, await readJson(usualPath)]]);
  for (const { document, declared } of manifests) {
    const origin = document.origin([key]);
    for (const [index, item] of declared[key].entries()) {
      if (isRecord(item)) {
        found.set(item, documentAt(document, Array.isArray(document.fields[key]) ? [key, index] : [key]));
      } else if (/\.(mcpb|dxt)$/.test(item)) unsupported.push(`${origin}: a server packed as ${item}`);
      else {
        const path = pathIn(root, item, origin);
        if (!statOf(path)) throw new UsageError(`${origin}: ${key} lists ${item}, which is not in the plugin.`);
        found.set(path, await readJson(path));
      }
    }
  }
  return [...found.values()].flatMap((document) => document ?? []);
}

/** A required option with no value has no variable, so that what needs it can say so. */
function optionVariables(manifests: Manifest[], options: Record<string, unknown>): Record<string, string> {
  const declared = manifests.flatMap((manifest) => Object.entries(manifest.declared.userConfig));
  return Object.fromEntries(
    declared.flatMap(([key, option]) => {
      const value = options[key] ?? option.default ?? (option.required ? undefined : "");
      return value === undefined ? [] : [[optionVariable(key), asList(value).join(",")]];
    }),
  );
}
