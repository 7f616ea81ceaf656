import { messageOf } from "../../base/errors.js";
import { fitsBytes, headBytes } from "../../base/text.js";
import type { Tool } from "../tool.js";

const CUT = "\n[The rest of this message was cut.]";

/** Tools page their own content. This catches the rest: a message that quotes a very long path or pattern. */
export function withinMaxBytes<Input>(run: Tool<Input>["run"]): Tool<Input>["run"] {
  return async (input, context) => {
    try {
      const output = await run(input, context);
      return { ...output, text: fit(output.text, context.maxBytes) };
    } catch (error) {
      const message = fit(messageOf(error), context.maxBytes);
      throw message === messageOf(error) ? error : new Error(message, { cause: error });
    }
  };
}

function fit(text: string, maxBytes: number): string {
  return fitsBytes(text, maxBytes) ? text : headBytes(text, maxBytes - CUT.length) + CUT;
}

/** A count from a model, made whole and in range here so that the schema need not spend tokens on bounds. */
export function atLeast(minimum: number, value: number | undefined): number {
  return Math.min(Math.max(minimum, Math.floor(value ?? minimum)), Number.MAX_SAFE_INTEGER);
}
