import { jsonrepair } from "jsonrepair";
import { parseJson } from "../util";

/** Repair is slow, and a large text has more places where a guess could go wrong. */
const MOST_TO_REPAIR = 100_000;

/** Where the object or array that begins at `start` ends, or -1 if the text is cut off before that. */
export function endOfValue(text: string, start: number): number {
  let depth = 0;
  let quote = "";
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (quote) {
      if (char === "\\") at++;
      else if (char === quote) quote = "";
    } else if (char === '"' || char === "'") quote = char;
    else if (char === "{" || char === "[") depth++;
    else if ((char === "}" || char === "]") && --depth === 0) return at + 1;
  }
  return -1;
}

/** Whether a text is one object, with every string and bracket closed. */
export function isWhole(json: string): boolean {
  const text = json.trim();
  return text.startsWith("{") && text.endsWith("}") && endOfValue(text, 0) === text.length;
}

/** Mends slips of syntax, such as a trailing comma or a raw line break. It never finishes what was cut off. */
export function parseLoosely(json: string): unknown {
  const parsed = parseJson(json);
  const text = json.trim();
  if (parsed !== undefined || text.length > MOST_TO_REPAIR || endOfValue(text, 0) !== text.length) return parsed;
  try {
    // The repair would drop the backslash of `\d`, and so change a pattern or a path.
    const escaped = text.replace(/\\(u[\da-f]{4}|.)/gis, (all, rest) =>
      /^(["'\\/bfnrt]|u....)$/.test(rest) ? all : `\\${all}`,
    );
    return JSON.parse(jsonrepair(escaped));
  } catch {
    return undefined;
  }
}
