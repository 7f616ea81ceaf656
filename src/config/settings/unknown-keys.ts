import { isRecord } from "../../base/records.js";
import { UsageError } from "../../base/errors.js";
import { type Document } from "../files/document.js";
import { nearMiss } from "../files/near-miss.js";
import { permissionsSchema, sandboxSchema } from "./schema.js";

const RESTRICTS =
  /^(deny|ask|permission|hooks|sandbox|autoAllow|filesystem|enabled|default|disable|allowManaged|max|child[BT]|verify$)/;

/** Other names that people give to keys that restrict, and keys that they put at the wrong level. */
const MISNAMED: Readonly<Record<string, string>> = {
  denied: "permissions.deny",
  denyList: "permissions.deny",
  deniedTools: "permissions.deny",
  disallow: "permissions.deny",
  disallowedTools: "permissions.deny",
  permissionsDeny: "permissions.deny",
  permissionsAsk: "permissions.ask",
  permissionMode: "permissions.defaultMode",
  defaultMode: "permissions.defaultMode",
  disableBypassPermissionsMode: "permissions.disableBypassPermissionsMode",
  preToolUse: "hooks.PreToolUse",
  hooks: "hooks",
  sandbox: "sandbox",
  maxBudget: "maxBudgetUsd",
  budget: "maxBudgetUsd",
};

/** Lists the keys that brood does not know. Throws for one that looks like a restriction, rather than skip it. */
export function noteUnknownKeys(
  document: Document,
  topLevelKeys: string[],
  notes: { unsupported: string[]; warnings: string[] },
): void {
  const levels: [at: string[], fields: unknown, known: string[]][] = [
    [[], document.fields, topLevelKeys],
    [["permissions"], document.fields.permissions, Object.keys(permissionsSchema.shape)],
    [["sandbox"], document.fields.sandbox, Object.keys(sandboxSchema.shape)],
    [
      ["sandbox", "filesystem"],
      isRecord(document.fields.sandbox) && document.fields.sandbox.filesystem,
      ["denyRead", "denyWrite"],
    ],
  ];
  for (const [at, fields, known] of levels) {
    const restricting = known.filter((key) => RESTRICTS.test(key));
    for (const key of Object.keys(isRecord(fields) ? fields : {}).filter((name) => !known.includes(name))) {
      const origin = document.origin([...at, key]);
      const name = [...at, key].join(".");
      const meant = nearMiss(key, restricting) ?? MISNAMED[nearMiss(key, Object.keys(MISNAMED)) ?? ""];
      if (meant) throw new UsageError(`${origin}: "${name}" is not a setting. Did you mean ${placeOf(meant)}?`);
      notes.unsupported.push(`${origin}: ${name}`);
    }
  }
}

function placeOf(name: string): string {
  const [outer, inner] = name.split(".");
  return inner ? `"${inner}" inside "${outer}"` : `"${outer}"`;
}
