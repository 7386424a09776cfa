import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { isRecord } from "../util";

/** The fields of a file of settings, which may have comments and trailing commas. Throws if it is not valid. */
export function parseSettingsFile(bytes: Uint8Array | undefined): Record<string, unknown> {
  const text = new TextDecoder().decode(bytes);
  const errors: ParseError[] = [];
  const json: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (first) {
    const line = text.slice(0, first.offset).split("\n").length;
    throw new Error(`Line ${line} is not valid JSON (${printParseErrorCode(first.error)}).`);
  }
  return isRecord(json) ? json : {};
}
