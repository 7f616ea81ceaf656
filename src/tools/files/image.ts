import type { ToolImage, ToolOutput } from "../tool.js";
import type { OpenFile } from "./open-file.js";

// The API rejects a whole request over one bad image, and would do so again on every later turn.
const MAX_BYTES = 3_750_000;
const MAX_SIDE = 8000;

type MediaType = ToolImage["mediaType"];
type Size = [width: number, height: number];

export function imageTypeOf(head: Buffer): MediaType | undefined {
  const magic = head.toString("latin1", 0, 12);
  if (magic.startsWith("\x89PNG\r\n\x1a\n")) return "image/png";
  if (magic.startsWith("\xff\xd8\xff")) return "image/jpeg";
  if (magic.startsWith("GIF87a") || magic.startsWith("GIF89a")) return "image/gif";
  if (magic.startsWith("RIFF") && magic.endsWith("WEBP")) return "image/webp";
  return undefined;
}

export function readImage(file: Pick<OpenFile, "size" | "readAll">, name: string, mediaType: MediaType): ToolOutput {
  if (file.size > MAX_BYTES) {
    throw new Error(`${name} is an image of ${file.size} bytes, over the limit of 3.75 MB. Read a smaller copy.`);
  }
  const bytes = file.readAll();
  const [width, height] = sizeOf(bytes, mediaType) ?? [0, 0];
  if (width === 0 || height === 0) throw new Error(`${name} starts like ${mediaType}, but its header is broken.`);
  if (Math.max(width, height) > MAX_SIDE) {
    throw new Error(`${name} is ${width}x${height}, over the limit of ${MAX_SIDE} px a side. Read a smaller copy.`);
  }
  return { text: `${name}: ${mediaType}, ${width}x${height}`, image: { mediaType, base64: bytes.toString("base64") } };
}

function sizeOf(bytes: Buffer, mediaType: MediaType): Size | undefined {
  try {
    switch (mediaType) {
      case "image/png":
        return bytes.toString("latin1", 12, 16) === "IHDR"
          ? [bytes.readUInt32BE(16), bytes.readUInt32BE(20)]
          : undefined;
      case "image/gif":
        return [bytes.readUInt16LE(6), bytes.readUInt16LE(8)];
      case "image/jpeg":
        return jpegSize(bytes);
      case "image/webp":
        return webpSize(bytes);
    }
  } catch {
    // The file ends inside its header.
    return undefined;
  }
}

function jpegSize(bytes: Buffer): Size | undefined {
  for (let at = 2; bytes[at] === 0xff; ) {
    const marker = bytes.readUInt8(at + 1);
    const startsFrame = marker >= 0xc0 && marker <= 0xcf && ![0xc4, 0xc8, 0xcc].includes(marker);
    if (startsFrame) return [bytes.readUInt16BE(at + 7), bytes.readUInt16BE(at + 5)];
    const isPadding = marker === 0xff;
    at += isPadding ? 1 : 2 + bytes.readUInt16BE(at + 2);
  }
  return undefined;
}

function webpSize(bytes: Buffer): Size | undefined {
  switch (bytes.toString("latin1", 12, 16)) {
    case "VP8 ":
      return [bytes.readUInt16LE(26) & 0x3fff, bytes.readUInt16LE(28) & 0x3fff];
    case "VP8L": {
      const bits = bytes.readUInt32LE(21);
      return [(bits & 0x3fff) + 1, ((bits >>> 14) & 0x3fff) + 1];
    }
    case "VP8X":
      return [bytes.readUIntLE(24, 3) + 1, bytes.readUIntLE(27, 3) + 1];
    default:
      return undefined;
  }
}
