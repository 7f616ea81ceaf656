import * as z from "zod";
import type { Tool } from "./tool.js";

const input = z.object({ query: z.string() });

export const webSearchTool: Tool<z.infer<typeof input>> = {
  name: "WebSearch",
  description: "Searches the web.",
  input,
  concurrent: () => true,
  access: () => ({ kind: "custom", readOnly: true, asks: true }),
  summarize: ({ query }) => query,
  run: () => Promise.reject(new Error("Not built yet.")),
};
