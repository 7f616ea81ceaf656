import type { CommonOptions } from "../setup/run-options.js";
import type { ReusePreview } from "./preview.js";

export interface PreviewReuseOptions extends CommonOptions {
  reuse: string;
}

/**
 * Which children of that run would be reused, if a parent or a script asked for the same ones again. It needs no key,
 * sends nothing, and starts no hook or server.
 */
export async function previewReuse(options: PreviewReuseOptions): Promise<ReusePreview> {
  return (await import("./preview.js")).previewAgain(options);
}
