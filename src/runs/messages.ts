import type { AgentNode } from "../transcript/agent-node.js";
import { isFinal } from "../transcript/outcome.js";

/** A message to an agent, and what became of it. */
export interface SentMessage {
  text: string;
  state: "waiting" | "read" | "never read";
}

/** What becomes of the mail that an agent has not read. One that has completed is set to work again by it. */
export function stateOfUnread({ status }: AgentNode): SentMessage["state"] {
  return isFinal(status) && status !== "completed" ? "never read" : "waiting";
}

export function unreadMessages(node: AgentNode): SentMessage[] {
  const read = node.outcome?.mailRead ?? 0;
  return node.mail.flatMap((mail) =>
    "text" in mail && mail.id > read ? [{ text: mail.text, state: stateOfUnread(node) }] : [],
  );
}
