import * as z from "zod";
import type { Tool } from "./tool.js";

const schema = z.object({
  todos: z.array(
    z.object({
      content: z.string().min(1),
      status: z.enum(["pending", "in_progress", "completed"]),
      activeForm: z.string().optional().describe('As in "Running tests"'),
    }),
  ),
});
type Input = z.infer<typeof schema>;

/** The list lives in the conversation, as the call's input, so there is nothing to store. */
export const todoWriteTool: Tool<Input> = {
  name: "TodoWrite",
  description: "Track a job of many steps. Send the whole list each time, with one item in_progress.",
  input: schema,
  concurrent: () => true,
  access: () => ({ kind: "none" }),
  summarize(input) {
    const current = input.todos.find((todo) => todo.status === "in_progress");
    return current ? current.activeForm || current.content : progress(input);
  },
  run: async (input) => ({ text: `List updated: ${progress(input)}.` }),
};

function progress({ todos }: Input): string {
  return `${todos.filter((todo) => todo.status === "completed").length} of ${todos.length} done`;
}
