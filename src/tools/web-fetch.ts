import * as z from "zod";
import type { Tool } from "./tool.js";

const input = z.object({ url: z.string() });

export function createWebFetch(_options: { lookup?: unknown } = {}): Tool<z.infer<typeof input>> {
  return {
    name: "WebFetch",
    description: "Reads a web page.",
    input,
    concurrent: () => true,
    access: ({ url }) => ({ kind: "fetch", url, isPrivate: false }),
    summarize: ({ url }) => url,
    run: () => Promise.reject(new Error("Not built yet.")),
  };
}

export const webFetchTool = createWebFetch();
