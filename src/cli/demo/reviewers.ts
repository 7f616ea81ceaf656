// The scripted model's part in the bundled workflow `audit`.
import type { ScriptedMessage, ScriptedRequest } from "../../testing/index.js";
import { openRoutesIn } from "./auditor.js";

export const AUDIT_ARGS = { focus: "Routes with no auth check", files: "routes/*.js", filesPerAgent: 1 };

const reading = (file_path: string): ScriptedMessage => ({ calls: [{ name: "Read", input: { file_path } }] });
const answer = (value: unknown): ScriptedMessage => ({ text: JSON.stringify(value) });

function find(file: string, source: string): ScriptedMessage {
  const findings = openRoutesIn(source).map(({ line, route, handler }) => ({
    file,
    line,
    severity: "high",
    category: "auth",
    title: `Anybody can call ${route}`,
    description: `It reaches ${handler} without requireAuth.`,
  }));
  return answer({ findings });
}

function doubt(handler: string, source: string): ScriptedMessage {
  const isGuarded = source.split("\n").some((line) => line.includes(handler) && line.includes("checkSignature"));
  const reason = isGuarded ? `${handler} checks a signed link itself.` : `Nothing in ${handler} checks the caller.`;
  return answer({ reason, verdict: isGuarded ? "refuted" : "confirmed", severity: "high" });
}

export function reviewer({ text, results: [read] }: ScriptedRequest): ScriptedMessage {
  const handler = /<finding>[^]*It reaches (\w+)/.exec(text)?.[1];
  if (handler) return read ? doubt(handler, read.text) : reading("handlers.js");
  const file = /^Files:\s+(\S+)/m.exec(text)?.[1];
  if (file) return read ? find(file, read.text) : reading(file);
  return answer({ groups: [] });
}
