// No API but OpenAI's has a code for a prompt that is too long, so each one's words must do.

/** What a refusal says of the prompt and of the window. Many give only one figure, or none. */
export interface Overflow {
  counted?: number;
  most?: number;
}

const WORDINGS = [
  /(?:prompt|input) is too long/i, // Anthropic, Bedrock
  /context (?:length|window|limit|size)/i, // OpenAI, OpenRouter, Mistral, llama.cpp, LM Studio
  /maximum (?:model|prompt|allowed input) length/i, // vLLM, xAI
  /token count\b.{0,40} exceeds/i, // Gemini, Copilot
  /exceeded model token limit/i, // Kimi
  /reduce the length of the messages/i, // Groq
];

const MAX_TOKENS = [
  /tokens > (\d+)/,
  /(?:maximum (?:context|model|prompt|allowed input) length (?:is|of)|limit of|token limit:) (\d+)/,
  /(?:context (?:size|length)|tokens allowed) \(?(\d+)/,
  /with (\d+) maximum context length/,
];
/** A count of the input alone comes before one that includes the output. */
const COUNTED_TOKENS = [
  /(\d+) tokens > \d/,
  /(\d+) (?:input tokens|in the messages|in your prompt)/,
  /(?:resulted in|requested(?: about|:)?|\(length|contains) (\d+)/,
  /(?:request|input|token count) (?:\(|of )(\d+)/,
];

function figureIn(message: string, wordings: readonly RegExp[]): number | undefined {
  return Number(wordings.map((wording) => wording.exec(message)?.[1]).find(Boolean)) || undefined;
}

/** Nothing if the message is not about the context window. */
export function overflowIn(message: string): Overflow | undefined {
  return WORDINGS.some((wording) => wording.test(message)) ? sizesIn(message) : undefined;
}

export function sizesIn(message: string): Overflow {
  return { counted: figureIn(message, COUNTED_TOKENS), most: figureIn(message, MAX_TOKENS) };
}
