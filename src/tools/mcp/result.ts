import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { attempt } from "../../base/errors.js";
import { nestsTooDeeply, TOO_DEEP } from "../../base/nesting.js";
import { imageTypeOf, readImage } from "../files/image.js";
import type { ToolImage, ToolOutput } from "../tool.js";

const text = z.string().nullish();

/** The fields of every kind of content, so that a kind from a newer protocol costs only itself. */
const blockSchema = z.object({
  type: z.string(),
  text,
  data: text,
  mimeType: text,
  uri: text,
  name: text,
  description: text,
  resource: z.object({ uri: text, mimeType: text, text, blob: text }).nullish(),
});

export const callResultSchema = z.object({
  content: z.array(blockSchema.catch({ type: "malformed" })).nullish(),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().nullish(),
});

export type CallResult = z.infer<typeof callResultSchema>;
type Block = z.infer<typeof blockSchema>;

export function outputOf({ content, structuredContent, isError }: CallResult): ToolOutput {
  const images: ToolImage[] = [];
  const parts = (content ?? []).map((block) => describeBlock(block, images));
  if (nestsTooDeeply(structuredContent)) parts.push(`[Structured content is left out, as it is ${TOO_DEEP}.]`);
  else if (
    structuredContent !== undefined &&
    structuredContent !== null &&
    !repeats(structuredContent, content ?? [])
  ) {
    parts.push(JSON.stringify(structuredContent));
  }
  const [image] = images;
  return {
    text: parts.join("\n").toWellFormed() || "[The tool returned nothing.]",
    ...(image && { image }),
    ...(isError && { isError }),
  };
}

/** Adds the block's image to `images`, if it can be shown. */
function describeBlock(block: Block, images: ToolImage[]): string {
  const { type, resource } = block;
  if (type === "text") return block.text ?? "";
  if (type === "image") return describeBinary("Image", block.data, block.mimeType, images);
  if (type === "audio") return describeBinary("Audio", block.data, block.mimeType, images);
  if (type === "resource_link") {
    return `[Resource link: ${[block.uri, block.name, block.description].filter(Boolean).join(", ")}]`;
  }
  if (type !== "resource" || !resource) return `[Content of type ${type} is left out.]`;
  const label = `Resource ${resource.uri ?? "with no address"}`;
  if (typeof resource.text === "string") return `[${label}]\n${resource.text}`;
  return describeBinary(label, resource.blob, resource.mimeType, images);
}

function describeBinary(
  label: string,
  base64: Block["data"],
  mimeType: Block["mimeType"],
  images: ToolImage[],
): string {
  const bytes = Buffer.from(base64 ?? "", "base64");
  if (mimeType?.startsWith("text/")) return `[${label}]\n${bytes.toString()}`;
  const leftOut = (why: string): string => `[${label} (${mimeType ?? "no type"}, ${bytes.length} bytes) ${why}.]`;
  // The bytes decide, since the API rejects a whole request over an image of another type than it claims.
  const mediaType = imageTypeOf(bytes);
  if (!mediaType) return leftOut("cannot be shown");
  if (images.length > 0) return leftOut("is left out, since a result holds one image");
  try {
    const { text: summary, image } = readImage({ size: bytes.length, readAll: () => bytes }, label, mediaType);
    if (image) images.push(image);
    return `[${summary}]`;
  } catch {
    return leftOut("is broken or too large to show");
  }
}

/** Servers are told to send structured content as text too, and the model need not pay for it twice. */
function repeats(structured: unknown, content: readonly Block[]): boolean {
  // Frameworks wrap a plain result in an object of one field.
  const fields = Object.values(structured as object);
  const forms: unknown[] = fields.length === 1 ? [structured, fields[0]] : [structured];
  const shown = [content, ...content.flatMap(({ text }) => (text ? [text, parsedOrSame(text)] : []))];
  return forms.some((form) => shown.some((other) => isDeepStrictEqual(form, other)));
}

function parsedOrSame(json: string): unknown {
  const parsed: unknown = attempt(() => JSON.parse(json));
  return parsed === undefined ? json : parsed;
}
