// A call that needs approval, as a form that the client shows to its user. The calling model never answers one.
import { type InputRequest, inputRequired, inputResponse } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Decision, Question } from "../../index.js";
import { callLines, unbroken } from "../questions/call.js";
import { render } from "../terminal/text.js";

const DECISIONS = { yes: "allow", always: "always", no: "deny" } as const satisfies Record<string, Decision>;

const replySchema = z.object({ answer: z.enum(["yes", "always", "no"]) });

export function formFor(question: Question): InputRequest {
  const { agent, toolName, reason, always } = question;
  const lines = [
    `brood: ${unbroken(agent)} asks to use ${unbroken(toolName)}`,
    ...callLines(question, true).lines,
    unbroken(reason),
    ...(always.length > 0 ? [`"always" allows ${unbroken(always.join(", "))} for every agent of this run.`] : []),
  ];
  const choices = always.length > 0 ? ["yes", "always", "no"] : ["yes", "no"];
  return inputRequired.elicit({
    message: lines.map((line) => render(line, false)).join("\n"),
    requestedSchema: {
      type: "object",
      // Some clients accept a form with no required field by themselves.
      required: ["answer"],
      properties: { answer: { type: "string", title: "Allow it?", enum: choices } },
    },
  });
}

/** Nothing if the person closed the form without choosing. */
export function decisionIn(responses: Record<string, unknown> | undefined, id: string): Decision | undefined {
  const response = inputResponse(responses, id);
  if (response.kind !== "elicit" || response.action === "cancel") return undefined;
  if (response.action === "decline") return "deny";
  const reply = replySchema.safeParse(response.content).data;
  return reply && DECISIONS[reply.answer];
}
