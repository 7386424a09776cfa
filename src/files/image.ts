import { GIF } from "image-size/types/gif";
import { JPG } from "image-size/types/jpg";
import { PNG } from "image-size/types/png";
import { WEBP } from "image-size/types/webp";
import { asBuffer } from "./encoding";

const FORMATS = { "image/png": PNG, "image/jpeg": JPG, "image/gif": GIF, "image/webp": WEBP };
/** The strictest limits among the services: 5 MB once in base64, and 8,000 pixels a side. */
const MAX_BYTES = 3_750_000;
const MAX_SIDE = 8000;

function measure(bytes: Uint8Array): { mediaType: string; width: number; height: number } | undefined {
  try {
    const [mediaType, format] = Object.entries(FORMATS).find(([, format]) => format.validate(bytes)) ?? [];
    return mediaType && format ? { mediaType, ...format.calculate(bytes) } : undefined;
  } catch {
    return undefined;
  }
}

export function longestSide(base64: string): number {
  const { width = 0, height = 0 } = measure(Buffer.from(base64, "base64")) ?? {};
  return Math.max(width, height);
}

export function requireImageSize(size: number, name: string): void {
  if (size > MAX_BYTES) throw new Error(`${name} is over the limit of 3.75 MB for an image. Use a smaller copy.`);
}

/** Throws for an image that a service would reject, because once in the history it would fail every later request. */
export function checkImage(bytes: Uint8Array, name: string): { type: "image"; mediaType: string; data: string } {
  requireImageSize(bytes.length, name);
  const image = measure(asBuffer(bytes));
  if (!image?.width || !image.height) throw new Error(`${name} is not a valid PNG, JPEG, GIF or WebP image.`);
  const { mediaType, width, height } = image;
  if (Math.max(width, height) > MAX_SIDE) {
    throw new Error(`${name} has ${width}×${height} pixels; the limit is ${MAX_SIDE} a side. Use a smaller copy.`);
  }
  return { type: "image", mediaType, data: asBuffer(bytes).toString("base64") };
}
