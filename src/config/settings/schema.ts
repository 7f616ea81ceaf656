import * as z from "zod";
import { PERMISSION_MODES } from "../../policy/access.js";
import { FILE_CHOICES } from "../instructions/choices.js";
import { EFFORTS, listOptions, settingsSchema } from "../options.js";

const strings = z.array(z.string({ error: "must be text" }).trim().min(1, { error: "must not be empty" }), {
  error: "must be a list of strings",
});
const onOrOff = z.boolean({ error: "must be true or false" });
const MUST_BE_OBJECT = { error: "must be an object" };

export const permissionsSchema = z
  .object(
    {
      allow: strings.describe("allow calls that match"),
      ask: strings.describe("ask about calls that match, even if they are allowed"),
      deny: strings.describe("deny calls that match"),
      defaultMode: z
        .enum([...PERMISSION_MODES, "manual", "auto"], { error: `must be one of ${PERMISSION_MODES.join(", ")}` })
        .describe("the same as permissionMode"),
      additionalDirectories: strings.describe("the same as addDir"),
      disableBypassPermissionsMode: z
        .union([z.literal("disable"), z.boolean()], { error: 'must be "disable"' })
        .describe("refuse the mode bypassPermissions"),
    },
    MUST_BE_OBJECT,
  )
  .partial();

export const sandboxSchema = z.object({
  enabled: onOrOff.optional(),
  autoAllowBashIfSandboxed: onOrOff.optional().describe("false is the same as sandboxAsks"),
  filesystem: z
    .looseObject(
      { denyRead: strings.describe("paths to deny Read for"), denyWrite: strings.describe("paths to deny Edit for") },
      MUST_BE_OBJECT,
    )
    .partial()
    .optional(),
});

const serverPatterns = z.array(
  z.strictObject({ serverName: z.string(), serverCommand: z.array(z.string()), serverUrl: z.string() }).partial(),
  { error: "must be a list of objects with serverName, serverCommand or serverUrl" },
);
export type ServerPattern = z.infer<typeof serverPatterns>[number];

/** Built on demand, as most runs have no settings file. */
function optionShapes(): Record<string, z.ZodType> {
  const shapes = listOptions()
    .filter(({ name }) => name !== "cwd")
    .map(({ name, help }) => [name, settingsSchema.shape[name].unwrap().optional().describe(help)]);
  return Object.fromEntries(shapes);
}

const otherKeysSchema = z
  .object({
    $schema: z.string(),
    models: settingsSchema.shape.models.unwrap().describe("prices, in dollars for a million tokens, and windows"),
    modelAliases: settingsSchema.shape.modelAliases
      .unwrap()
      .describe("the ids that opus, sonnet, haiku and fable mean"),
    availableModels: strings.describe("the only models that may be used: families, ids or the starts of ids"),
    permissions: permissionsSchema,
    sandbox: z
      .union([z.boolean(), sandboxSchema], { error: 'must be true, false, or an object with "enabled"' })
      .describe("run shell commands unasked, with no network, writing only in the agent's folder"),
    effortLevel: z.enum(EFFORTS, { error: `must be one of ${EFFORTS.join(", ")}` }).describe("the same as effort"),
    env: z
      .record(z.string(), z.union([z.string(), z.number(), z.boolean()], { error: "must be text" }), MUST_BE_OBJECT)
      .describe("variables for shell commands, hooks and MCP servers"),
    hooks: z.record(z.string(), z.unknown(), MUST_BE_OBJECT).describe("commands to run, by event"),
    disableAllHooks: onOrOff.describe("turn off hooks from files; only managed settings can turn off managed hooks"),
    allowManagedHooksOnly: onOrOff.describe("in managed settings: leave out the hooks of other files"),
    allowManagedPermissionRulesOnly: onOrOff.describe("in managed settings: leave out the allow rules of other files"),
    disabledMcpjsonServers: strings.describe("servers in a project's .mcp.json to leave out"),
    enabledMcpjsonServers: strings.describe("the only servers in a project's .mcp.json to use"),
    enableAllProjectMcpServers: onOrOff.describe("use a project's servers whatever enabledMcpjsonServers lists"),
    allowedMcpServers: serverPatterns.describe("the only MCP servers that may be used"),
    deniedMcpServers: serverPatterns.describe("MCP servers that may not be used"),
    enabledPlugins: z
      .record(
        z.string(),
        z.union([z.boolean(), z.array(z.string())], { error: "must be true or false" }),
        MUST_BE_OBJECT,
      )
      .describe("plugins to use or leave out, each as name@marketplace"),
    pluginConfigs: z
      .record(z.string(), z.object({ options: z.record(z.string(), z.unknown()).optional() }), MUST_BE_OBJECT)
      .describe("in your own or managed settings: the values of each plugin's options"),
    claudeMdExcludes: strings.describe("globs of instruction files to leave out"),
    instructionFiles: z
      .enum(FILE_CHOICES, { error: `must be one of ${FILE_CHOICES.join(", ")}` })
      .describe("which of CLAUDE.md and AGENTS.md to read"),
  })
  .partial();

export type FileSettings = z.infer<typeof otherKeysSchema> & Record<string, unknown>;

export function fileSchema(): z.ZodObject & z.ZodType<FileSettings> {
  return z.object({ ...optionShapes(), ...otherKeysSchema.shape });
}

/** What is published as settings.schema.json. */
export function settingsJsonSchema(): object {
  return { title: "brood settings", ...z.toJSONSchema(fileSchema(), { io: "input", target: "draft-7" }) };
}
