import type { Model } from "./models.js";
import { invalid } from "./refusal.js";
import { blocksOf, type Turn } from "./turns.js";
import type { RequestBlock, RequestBody, ToolResultBlock } from "./wire.js";

const ONLY_IN_ROLE: Partial<Record<RequestBlock["type"], Turn["role"]>> = {
  image: "user",
  document: "user",
  tool_result: "user",
  tool_use: "assistant",
  thinking: "assistant",
  redacted_thinking: "assistant",
};

/** The rules that a schema cannot express. Throws the 400 for the first one broken. */
export function checkRules(body: RequestBody, turns: Turn[], model: Model): void {
  checkModelOptions(body, model);
  checkTools(body, model);
  checkContent(body);
  checkRoles(turns, model);
  checkPairing(turns);
}

function checkModelOptions({ max_tokens, stream, thinking, output_config }: RequestBody, model: Model): void {
  if (max_tokens > model.maxTokens) {
    throw invalid(
      `max_tokens: ${max_tokens} > ${model.maxTokens}, which is the maximum allowed number of output tokens for ${model.id}`,
    );
  }
  if (max_tokens === 0 && stream) throw invalid("max_tokens: must be at least 1 when streaming");
  if (thinking && !model.thinkingTypes.includes(thinking.type)) {
    throw invalid(`thinking.type: ${thinking.type} thinking is not supported on ${model.id}`);
  }
  if (max_tokens > 0 && (thinking?.budget_tokens ?? 0) >= max_tokens) {
    throw invalid("`max_tokens` must be greater than `thinking.budget_tokens`");
  }
  if (output_config?.effort && !model.effort) {
    throw invalid(`output_config.effort: ${model.id} does not support the effort parameter`);
  }
}

function checkTools({ tools = [], tool_choice }: RequestBody, model: Model): void {
  const names = new Set<string>();
  for (const { name, allowed_domains, blocked_domains } of tools) {
    if (allowed_domains && blocked_domains)
      throw invalid(`tools: ${name} takes allowed_domains or blocked_domains, not both`);
    if (names.has(name)) throw invalid(`tools: Tool names must be unique, but ${name} is repeated`);
    names.add(name);
  }
  if (tool_choice?.type !== "any" && tool_choice?.type !== "tool") return;
  if (!model.forcedTools) throw invalid(`tool_choice: type "${tool_choice.type}" is not supported on ${model.id}`);
  if (tool_choice.name === undefined ? names.size === 0 : !names.has(tool_choice.name)) {
    throw invalid("tool_choice: the chosen tool is not in `tools`");
  }
}

function checkContent({ messages, tools }: RequestBody): void {
  const asyncTools = tools?.some((tool) => tool.type?.startsWith("wait_")) ?? false;
  for (const [index, { role, content, output_config }] of messages.entries()) {
    if (content.length === 0 && !output_config?.effort) {
      throw invalid(`messages.${index}: all messages must have non-empty content`);
    }
    for (const [position, block] of blocksOf(content).entries()) {
      const problem = blockProblem(block, role, asyncTools);
      if (problem) throw invalid(`messages.${index}.content.${position}: ${problem}`);
    }
  }
}

function blockProblem(block: RequestBlock, role: Turn["role"], asyncTools: boolean): string | undefined {
  if ((ONLY_IN_ROLE[block.type] ?? role) !== role)
    return `\`${block.type}\` blocks are not allowed in ${role} messages`;
  if (block.type === "text") {
    if (!/\S/.test(block.text)) return "text content blocks must contain non-whitespace text";
    if (role === "user" && block.citations?.length) return "`citations` are not allowed on user text";
  }
  if (block.type === "tool_result") {
    if (block.is_error && !block.content?.length) return "content cannot be empty if `is_error` is true";
    if (block.status && block.is_error !== undefined) return "`status` cannot be combined with `is_error`";
    if (block.status && !asyncTools) return "`status` needs the wait tool in `tools`";
  }
  return undefined;
}

function checkRoles(turns: Turn[], model: Model): void {
  if (turns[0]?.role !== "user") throw invalid('messages.0: the first message must use the "user" role');
  for (const [index, { role, path }] of turns.entries()) {
    if (role !== "system") continue;
    if (!model.systemRole) throw invalid(`${path}: role "system" is not supported on ${model.id}`);
    if (turns[index - 1]?.role !== "user" || turns[index + 1]?.role === "user") {
      throw invalid(`${path}: a system message must follow a user turn, and be last or precede an assistant turn`);
    }
  }
}

function checkPairing(turns: Turn[]): void {
  const unanswered = new Set<string>();
  const running = new Set<string>();
  let callsPath = "";
  const requireAnswers = (): void => {
    if (unanswered.size === 0) return;
    throw invalid(
      `${callsPath}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${[...unanswered].join(", ")}`,
    );
  };
  const answer = ({ tool_use_id: id, status }: ToolResultBlock, siblings: RequestBlock[], path: string): void => {
    const expected = unanswered.delete(id) || (status !== undefined && running.delete(id));
    if (status === "running") running.add(id);
    if (expected) return;
    const repeated = siblings.filter((block) => block.type === "tool_result" && block.tool_use_id === id).length > 1;
    throw invalid(
      repeated
        ? `${path}: each \`tool_use\` must have a single result. Found multiple \`tool_result\` blocks with id: ${id}`
        : `${path}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}`,
    );
  };

  for (const { role, blocks, path } of turns) {
    for (const block of blocks) {
      if (block.type === "tool_result") answer(block, blocks, path);
      else if (role !== "assistant") requireAnswers();
      else if (block.type === "tool_use") {
        if (unanswered.has(block.id)) throw invalid(`${path}: \`tool_use\` ids must be unique: ${block.id}`);
        unanswered.add(block.id);
        callsPath = path;
      }
    }
    if (role !== "assistant") requireAnswers();
  }
  requireAnswers();
}
