import { plural } from "../../base/text.js";
import type { EffectiveSettings } from "../../orchestrator/setup/inspect.js";
import { someOf } from "../ending/lists.js";
import { warningLine } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";
import type { RunStart } from "./board.js";
import { capTexts } from "./limits.js";

const NAME_WIDTH = 12;
const RULES_NAMED = 6;

function factLines(name: string, texts: readonly string[]): Line[] {
  return texts.map((text, index) => [{ text: `  ${(index === 0 ? name : "").padEnd(NAME_WIDTH)}`, tone: "dim" }, text]);
}

/** The event says what is not allowed, but not whether a question can change that. Deny rules and some modes rule it out. */
function sorted({ denies }: RunStart, settings: EffectiveSettings | undefined): { asked: string[]; denied: string[] } {
  const { onAsk = "deny", permissionMode, ask = [], deny = [] } = settings ?? {};
  if (onAsk === "deny" || permissionMode === "dontAsk") return { asked: [], denied: denies };
  const isAsked = (text: string): boolean =>
    /^(reading|fetching|web searches)/.test(text) || (permissionMode !== "plan" && /^(edits|shell)/.test(text));
  const matching = (rules: string[]): string[] => (rules[0] ? [`calls that match ${someOf(rules, RULES_NAMED)}`] : []);
  const unruled = denies.filter((text) => !/^(every call of|calls that match)/.test(text));
  return {
    asked: [...unruled.filter(isAsked), ...matching(ask)],
    denied: [...unruled.filter((text) => !isAsked(text)), ...matching(deny)],
  };
}

/** Whoever asks for a merge expects edits, and would otherwise learn of the denials only after paying for every child. */
function editWarnings(denied: readonly string[], settings: EffectiveSettings | undefined): Line[] {
  if (!settings || settings.permissionMode === "plan" || !denied.includes("edits")) return [];
  if (!(settings.isolation || settings.verify || settings.branch)) return [];
  return [
    warningLine("Children's work is to be merged, but edits are denied. To allow: --permission-mode acceptEdits"),
  ];
}

export function openingLines(start: RunStart, settings: EffectiveSettings | undefined): Line[] {
  const { runId, resumed, workflow, models, concurrency } = start;
  const roles = [models.parent && `parent ${models.parent}`, `children ${models.child}`];
  const caps = [...capTexts(start), `${plural(concurrency, "child", "children")} at once`];
  const { asked, denied } = sorted(start, settings);
  return [
    [{ text: `${resumed ? "Resuming run" : "Run"} ${runId}`, tone: "bold" }],
    ...factLines("Workflow", workflow ? [workflow.name + (workflow.file ? `, from ${workflow.file}` : "")] : []),
    ...factLines("Models", [roles.filter(Boolean).join(", "), `compaction ${models.small}`]),
    ...factLines("Cap", [caps.join(", ")]),
    ...factLines("Queue", start.queue ? [start.queue] : []),
    ...factLines("Asks about", asked),
    ...factLines("Denies", asked.length + denied.length > 0 ? denied : ["nothing"]),
    ...editWarnings(denied, settings),
  ];
}
