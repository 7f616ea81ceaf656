import { unescape } from "node:querystring";
import * as z from "zod";
import { saveOutput } from "./fit-output.js";
import type { Tool } from "./tool.js";
import { type Lookup, systemLookup } from "./web/addresses.js";
import { download, parseWebUrl } from "./web/download.js";
import { excerpt, isShort } from "./web/excerpt.js";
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
    async run({ url, prompt, offset }, context) {
      const first = parseWebUrl(url);
      const response = await download(first, { lookup, wants: isWorthReading, context });
      const fragment = unescape(new URL(url).hash.slice(1));
      const { text, title, start = 0, isUnread } = await pageOf(response, fragment, context.signal);
      const path = context.outputPath;
      saveOutput(path, text);
      const read = isUnread ? [] : [response.url.href, first.href];
      const from = Math.floor(offset ?? (isShort(text) ? 0 : start));
      return {
        text: await excerpt({ url: response.url.href, text, prompt, offset: isUnread ? 0 : from }, context),
        sources: [...new Set(read)].map((href) => ({
          url: href,
          ...(title && { title }),
          path,
        })),
      };
    },
  };
}

export const webFetchTool = createWebFetch();
