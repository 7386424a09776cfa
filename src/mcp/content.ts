import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { type Part, textOf, textPart } from "../agent/events";
import type { ToolOutput } from "../agent/turn";
import { checkImage } from "../files/image";
import { clip, isRecord, messageOf, parseJson, plural } from "../util";

const MAX_IMAGES = 5;

export function toOutput({ content, structuredContent, isError }: CallToolResult, limit: number): ToolOutput {
  const needsJson = structuredContent !== undefined && !isRepeated(structuredContent, content);
  const parts = toParts(needsJson ? [...content, textPart(JSON.stringify(structuredContent))] : content, limit);
  return { content: parts.length > 0 ? parts : "The tool returned nothing.", isError };
}

/** Servers are asked to repeat structured content as text, but some only sum it up. Others wrap their text in a field. */
function isRepeated(structured: unknown, content: ContentBlock[]): boolean {
  const fields = isRecord(structured) ? Object.values(structured) : [];
  const forms = fields.length === 1 ? [structured, ...fields] : [structured];
  const said = content.flatMap((block) => (block.type === "text" ? [block.text, parseJson(block.text)] : []));
  return said.some((text) => forms.some((form) => isDeepStrictEqual(form, text)));
}

/** One text of at most `limit` characters, however many blocks it came in, and then the images. */
export function toParts(blocks: ContentBlock[], limit: number): Part[] {
  const parts = blocks.map(toPart);
  const images = parts.filter(({ type }) => type === "image");
  const more = images.length > MAX_IMAGES ? `\n[${plural(images.length - MAX_IMAGES, "more image")} left out]` : "";
  const text = clip(textOf(parts), limit).toWellFormed() + more;
  return [...(text.trim() ? [textPart(text)] : []), ...images.slice(0, MAX_IMAGES)];
}

function toPart(block: ContentBlock): Part {
  switch (block.type) {
    case "text":
      return textPart(block.text);
    case "image":
      return imagePart(block.data, "An image from the server");
    case "audio":
      return textPart(`[Audio (${block.mimeType}) left out]`);
    case "resource_link":
      return textPart(`[Resource ${block.name}: ${block.uri}]`);
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return textPart(`[Resource ${resource.uri}]\n${resource.text}`);
      if (resource.mimeType?.startsWith("image/")) return imagePart(resource.blob, resource.uri);
      if (!resource.mimeType?.startsWith("text/")) return textPart(`[Binary resource ${resource.uri} left out]`);
      return textPart(`[Resource ${resource.uri}]\n${Buffer.from(resource.blob, "base64")}`);
    }
  }
}

function imagePart(base64: string, name: string): Part {
  try {
    return checkImage(Buffer.from(base64, "base64"), name);
  } catch (error) {
    return textPart(`[${messageOf(error)}]`);
  }
}
