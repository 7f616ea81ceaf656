import type { Model } from "./models.js";
import { invalid } from "./refusal.js";
import type { ImageBlock } from "./wire.js";

export function checkImages(images: ImageBlock[], model: Model): void {
  const maxCount = model.contextWindow > 200_000 ? 600 : 100;
  if (images.length > maxCount) throw invalid(`messages: too many images: ${images.length} > ${maxCount}`);
  const maxSide = images.length > 20 ? 2000 : 8000;
  for (const { source } of images) {
    if (source.type === "base64" && longestSide(Buffer.from(source.data, "base64")) > maxSide) {
      throw invalid(`messages: At least one of the image dimensions exceed max allowed size: ${maxSide} pixels`);
    }
  }
}

/** Zero for bytes that are no known image, so that tests may use stand-ins. */
function longestSide(bytes: Buffer): number {
  if (bytes.length < 24) return 0;
  const has = (offset: number, tag: string): boolean => bytes.toString("latin1", offset, offset + tag.length) === tag;
  if (has(1, "PNG") && has(12, "IHDR")) return Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20));
  if (has(0, "GIF8")) return Math.max(bytes.readUInt16LE(6), bytes.readUInt16LE(8));
  if (has(0, "\xff\xd8")) return longestJpegSide(bytes);
  if (bytes.length < 30 || !has(8, "WEBP")) return 0;
  if (has(12, "VP8X")) return 1 + Math.max(bytes.readUIntLE(24, 3), bytes.readUIntLE(27, 3));
  if (has(12, "VP8L")) return 1 + Math.max(bytes.readUInt32LE(21) & 0x3fff, (bytes.readUInt32LE(21) >> 14) & 0x3fff);
  return Math.max(bytes.readUInt16LE(26) & 0x3fff, bytes.readUInt16LE(28) & 0x3fff);
}

function longestJpegSide(bytes: Buffer): number {
  for (let at = 2; at + 9 <= bytes.length && bytes[at] === 0xff; at += 2 + bytes.readUInt16BE(at + 2)) {
    const marker = bytes.readUInt8(at + 1);
    const isFrameHeader = marker >> 4 === 0xc && marker !== 0xc4 && marker !== 0xc8 && marker !== 0xcc;
    if (isFrameHeader) return Math.max(bytes.readUInt16BE(at + 5), bytes.readUInt16BE(at + 7));
  }
  return 0;
}
