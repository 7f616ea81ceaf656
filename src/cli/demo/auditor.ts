import { plural } from "../../base/text.js";
import type { ScriptedMessage, ScriptedRequest } from "../../testing/index.js";

export const AUDIT_PROMPT = "Audit every route for missing auth";

const BRIEF = "Read {item}. Report how many routes it has, and each one that does not use requireAuth.";
/** A route in what Read returns, where each line starts with its number. */
const ROUTE = /^\s*(\d+)\W+router\.(\w+)\("([^"]+)"(.*)$/gm;
const REPORT = /<report [^\n]*?item="([^"]+)"[^\n]*\n(.*?)<\/report>/gs;

export function openRoutesIn(read: string): { line: number; route: string; handler: string | undefined }[] {
  return [...read.matchAll(ROUTE)]
    .filter(([, , , , handlers]) => !handlers?.includes("requireAuth"))
    .map(([, line, method, path, handlers = ""]) => ({
      line: Number(line),
      route: `${method?.toUpperCase()} ${path}`,
      handler: /handlers\.(\w+)/.exec(handlers)?.[1],
    }));
}

function childReply({ turn, item, results: [file] }: ScriptedRequest): ScriptedMessage {
  if (turn === 0) return { calls: [{ name: "Read", input: { file_path: item } }] };
  if (!file || file.isError) return { text: `I could not read it. ${file?.text}` };
  const routes = [...file.text.matchAll(ROUTE)];
  const open = openRoutesIn(file.text).map(({ route, line }) => `- ${route} (line ${line})`);
  return { text: [`${open.length} of ${plural(routes.length, "route")} open`, ...open].join("\n") };
}

function verdict(reportsText: string): string {
  const reports = [...reportsText.matchAll(REPORT)].map(([, file = "", text = ""]) => ({ file, text }));
  const total = reports.reduce((sum, { text }) => sum + Number(/of (\d+) route/.exec(text)?.[1] ?? 0), 0);
  const open = reports.flatMap(({ file, text }) =>
    [...text.matchAll(/^(- .*) \(line (\d+)\)$/gm)].map(([, route, line]) => `${route} (${file}:${line})`),
  );
  const scope = `${plural(total, "route")} in ${plural(reports.length, "file")}`;
  return [`Checked ${scope}, and found ${open.length} with no auth check.`, ...open].join("\n");
}

function parentReply({ turn, results: [result] }: ScriptedRequest): ScriptedMessage {
  if (turn === 0) {
    const glob = { name: "Glob", input: { pattern: "routes/*.js" } };
    return { thinking: "First I need to know where the routes are.", calls: [glob] };
  }
  if (result?.name !== "Glob") return { text: verdict(result?.text ?? "") };
  const items = result.text.split("\n").sort();
  const task = { name: "Task", input: { description: "Check a file's routes", prompt: BRIEF, items } };
  return { thinking: "The files do not depend on each other, so each can have a child of its own.", calls: [task] };
}

/** Stands in for the model. Like one, it knows only what is in the request. */
export function auditor(request: ScriptedRequest): ScriptedMessage {
  return request.item === undefined ? parentReply(request) : childReply(request);
}
