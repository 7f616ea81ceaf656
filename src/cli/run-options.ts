import type { Command } from "commander";
import { messageOf, UsageError } from "../base/errors.js";
import { passwordsIn } from "../config/queue-url.js";
import type { CommonOptions, SettingSource } from "../index.js";
import { readJsonObject } from "./input.js";
import { givenSettings, misspeltVariables } from "./settings.js";
import { printWarning } from "./terminal/output.js";

const SETTING_SOURCES: SettingSource[] = ["managed", "user", "project", "local"];

async function readSchema(path: string, flag: string): Promise<Record<string, unknown>> {
  const schema = await readJsonObject(path, flag);
  const { compileSchema } = await import("../tools/json-schema.js");
  // The library would not know which file to blame.
  await compileSchema(schema).catch((error: unknown) => {
    throw new UsageError(`${flag} ${path}: ${messageOf(error)}`);
  });
  return schema;
}

/** What a command gives the library: the user's flags and variables, over all of the user's files. */
export async function optionsOf(command: Command, { flagsOnly = false } = {}): Promise<CommonOptions> {
  const { jsonSchema, reduce, reduceSchema } = command.opts<Record<string, string | undefined>>();
  if (!flagsOnly) for (const message of misspeltVariables()) printWarning(message);
  // Where children run has no bearing on a result, so a suite heeds these variables too.
  const given = givenSettings(command, { flagsOnly, butFor: ["queue", "queueSend", "queueLease"] });
  // An agent may run `ps`, and what that prints goes into its transcript.
  if (given.queue && passwordsIn(given.queue).length > 0) process.title = `brood ${command.name()}`;
  const options = flagsOnly ? given : { ...given, settingSources: SETTING_SOURCES };
  return {
    ...options,
    ...(jsonSchema !== undefined && { jsonSchema: await readSchema(jsonSchema, "--json-schema") }),
    ...(reduce !== undefined && { reduce }),
    ...(reduceSchema !== undefined && { reduceSchema: await readSchema(reduceSchema, "--reduce-schema") }),
  };
}
