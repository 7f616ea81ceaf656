// An MCP server with as many tools as its argument says, each about the size of a published server's.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const NOUNS = "issue comment branch release label milestone gist project team secret runner webhook page invoice".split(
  " ",
);
const VERBS = "list get create update delete search archive restore export watch".split(" ");
const inputSchema = z.object({
  owner: z.string().optional().describe("The user or organisation that owns it"),
  id: z.string().optional().describe("Its id, as a list of them gives it"),
  page: z.number().optional().describe("The page of results, counted from 1"),
});

serveStdio(() => {
  const server = new McpServer({ name: "tracker", version: "1" });
  for (let index = 0; index < Number(process.argv[2]); index++) {
    const [verb, noun] = [VERBS[index % VERBS.length], NOUNS[Math.floor(index / VERBS.length) % NOUNS.length]];
    const config = {
      description: `Use this to ${verb} one ${noun}, or several, in the tracker. It answers with JSON.`,
      inputSchema,
      annotations: { readOnlyHint: ["list", "get", "search"].includes(verb) },
    };
    server.registerTool(`${verb}_${noun}`, config, (input) => ({
      content: [{ type: "text", text: `${verb} ${noun} ${JSON.stringify(input)}` }],
    }));
  }
  return server;
});
