import * as z from "zod";
import type { HostedTool, Tool, ToolOutput } from "./tool.js";

export interface HostedToolHost {
  callTool(name: string, input: unknown, toolUseId: string): Promise<ToolOutput>;
}

const anyInput = z.unknown();

/** Closures and clients cannot cross threads, so an agent holds this in the tool's place. */
export function hostedToolProxy(
  name: string,
  { readOnly, asks }: Pick<HostedTool, "readOnly" | "asks">,
): Tool<unknown, HostedToolHost> {
  return {
    name,
    description: "",
    input: anyInput,
    concurrent: () => readOnly,
    access: () => ({ kind: "custom", readOnly, asks }),
    summarize: (input) => JSON.stringify(input),
    run: (input, { host, toolUseId }) => host.callTool(name, input, toolUseId),
  };
}
