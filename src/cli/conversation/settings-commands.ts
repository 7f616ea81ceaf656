import { UsageError } from "../../base/errors.js";
import { PERMISSION_MODES } from "../../policy/access.js";
import type { Line } from "../terminal/text.js";
import type { Dialogue } from "./dialogue.js";
import { toned } from "./rows.js";

const RULE_KINDS = ["allow", "ask", "deny"] as const;
const EXAMPLES = "/permissions acceptEdits, or /permissions allow Bash(npm test *)";

function row(name: string, text: string): Line {
  return [{ text: `  ${name.padEnd(12)}`, tone: "dim" }, text];
}

export async function modelCommand(dialogue: Dialogue, model: string): Promise<Line[]> {
  if (model) await dialogue.change({ model });
  const { settings } = dialogue;
  return [
    row("Parent", settings.model ?? ""),
    row("Children", settings.childModel ?? ""),
    ...(model ? [] : [toned("Change the parent's as in: /model sonnet", "dim")]),
  ];
}

async function changePermissions(dialogue: Dialogue, text: string): Promise<void> {
  const [, word, rule] = /^(\S+)\s*([^]*)$/.exec(text) ?? [];
  const permissionMode = PERMISSION_MODES.find((mode) => mode === word);
  const kind = RULE_KINDS.find((each) => each === word);
  if (permissionMode && !rule) return dialogue.change({ permissionMode });
  if (!kind || !rule)
    throw new UsageError(`Give a mode (${PERMISSION_MODES.join(", ")}) or a rule, as in: ${EXAMPLES}`);
  const given = (await dialogue.givenOptions())[kind] ?? [];
  return dialogue.change({ [kind]: [given, rule.replace(/^(['"])(.*)\1$/, "$2")].flat() });
}

export async function permissionsCommand(dialogue: Dialogue, text: string): Promise<Line[]> {
  if (text) await changePermissions(dialogue, text);
  const { settings } = dialogue;
  const { granted = [], rules = [] } = dialogue.storedState()?.questions ?? {};
  return [
    row("mode", settings.permissionMode + (settings.sandbox ? ", with the sandbox" : "")),
    ...RULE_KINDS.flatMap((kind) => [...new Set(settings[kind])].map((rule) => row(kind, rule))),
    ...settings.addDir.map((folder) => row("folder", folder)),
    ...[...new Set([...granted, ...rules])].map((rule) => row("answered", rule)),
    ...(text ? [] : [toned(`Change them as in: ${EXAMPLES}`, "dim")]),
  ];
}
