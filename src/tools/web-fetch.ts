import * as z from "zod";
import { saveOutput } from "./fit-output.js";
import type { Tool } from "./tool.js";
import { type Lookup, systemLookup } from "./web/addresses.js";
import { download, parseWebUrl } from "./web/download.js";
import { excerpt } from "./web/excerpt.js";
import { isWorthReading, pageOf } from "./web/page.js";

const schema = z.object({
  url: z.string(),
  prompt: z.string(),
  offset: z.number().min(0).optional(),
});

/** `lookup` takes the place of the system's resolver. */
export function createWebFetch({ lookup = systemLookup }: { lookup?: Lookup } = {}): Tool<z.infer<typeof schema>> {
  return {
    name: "WebFetch",
    description: "Read a web page or PDF. A long one is cut down to what prompt asks.",
    input: schema,
    concurrent: () => true,
    access: ({ url }) => ({ kind: "fetch", url, isPrivate: false }),
    summarize: ({ url }) => url,
    async run({ url, prompt, offset = 0 }, context) {
      const first = parseWebUrl(url);
      const response = await download(first, { lookup, wants: isWorthReading, context });
      const { text, title } = await pageOf(response, context.signal);
      const path = context.outputPath;
      saveOutput(path, text);
      return {
        text: await excerpt({ url: response.url.href, text, prompt, offset: Math.floor(offset) }, context),
        sources: [...new Set([response.url.href, first.href])].map((href) => ({
          url: href,
          ...(title && { title }),
          path,
        })),
      };
    },
  };
}

export const webFetchTool = createWebFetch();
