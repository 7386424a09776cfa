// Which parts of a file a request is about, judged by the words that they share.
import { blocksIn, COMMENT, inside, nameOf, type Span } from "./blocks";

/** Lower-case texts to look for, with the weight of each. */
export type Terms = Map<string, number>;

/** A small model copies this much without a slip, and soon enough on a CPU. */
const MOST_LINES = 45;
const MOST_CHARS = 2500;
const PARAGRAPH_LINES = 8;
const MOST_TERMS = 20;
const FILLER = new Set(
  `about add all also and any are but call called can change code could does everywhere file files find fix for from
  function give gives has have how instead into its let like make many method more much must need needs new not now one
  only other please return returns run says see set should some somewhere tell than that the their them then there this
  too update use value want was what when where which why will with without would you`.split(/\s+/),
);

/** Names as they are written in code, and quoted words, count for more than prose. */
export function termsOf(text: string): Terms {
  const terms: Terms = new Map();
  const withoutPaths = text.replace(/[\w.-]+(\/[\w.-]+)+|\b[\w-]+\.(py|[cm]?[jt]sx?|json|md)\b/g, " ");
  for (const [, quote, word = "", after] of withoutPaths.matchAll(/(?:(?<!\w)(["'`]))?([\p{L}\d_$]{2,60})(\(?)/gu)) {
    const exact = Boolean(quote || after) || /_|\p{L}\p{Lu}/u.test(word);
    const lower = word.toLowerCase();
    if (exact) terms.set(lower, 3);
    else if (!FILLER.has(lower) && /^\d+$|.../.test(word)) {
      const stem = lower.replace(/(?<=.{4})(ing|ed|s)$/, "");
      terms.set(stem, terms.get(stem) ?? 1);
    }
  }
  return new Map([...terms].sort((a, b) => b[1] - a[1]).slice(0, MOST_TERMS));
}

/** How well each text fits the terms. A term counts for less the more texts have it, and double where it is defined. */
export function scores(texts: string[], terms: Terms): number[] {
  const lower = texts.map((text) => text.toLowerCase());
  const result = texts.map(() => 0);
  for (const [term, weight] of terms) {
    const having = [...lower.keys()].filter((index) => lower[index]?.includes(term));
    const rarity = Math.log(1 + texts.length / having.length);
    for (const index of having) {
      const defines = lower[index]?.split("\n").some((line) => line.includes(term) && nameOf(line)?.includes(term));
      result[index] = (result[index] ?? 0) + weight * rarity * (defines ? 2 : 1);
    }
  }
  return result;
}

/** The best items, with those that come close to the very best. */
export function best<T>(items: T[], points: number[], most: number): T[] {
  const ranked = items.map((item, index) => ({ item, score: points[index] ?? 0 })).sort((a, b) => b.score - a.score);
  const enough = (ranked[0]?.score ?? 0) * 0.7;
  return ranked
    .filter(({ score }) => score > 0 && score >= enough)
    .slice(0, most)
    .map(({ item }) => item);
}

/** All of a short file; of a long one, the parts that fit the terms best, or else its beginning. */
export function excerpts(lines: string[], terms: Terms): Span[] {
  const whole = { start: 0, end: lines.length };
  if (fits(lines, whole)) return [whole];
  const parts = partsOf(lines, whole, "");
  const texts = parts.map(({ start, end, context }) => [context, ...lines.slice(start, end)].join("\n"));
  const chosen = best(parts, scores(texts, terms), 2);
  if (chosen.length > 0) return chosen.sort((a, b) => a.start - b.start);
  const opening = parts.slice(0, MOST_LINES).findLast(({ end }) => fits(lines, { start: 0, end }));
  return opening ? [{ start: 0, end: opening.end }] : parts.slice(0, 1);
}

/** Blocks that fit, with neighbouring short ones joined. `context` holds the comment and the headings above each. */
function partsOf(lines: string[], span: Span, headings: string): (Span & { context: string })[] {
  const parts: (Span & { context: string })[] = [];
  let comment = "";
  for (const block of blocksIn(lines, span)) {
    const first = lines[block.start] ?? "";
    const last = parts.at(-1);
    const oneLine = block.end === block.start + 1;
    if (COMMENT.test(first)) {
      comment += lines.slice(block.start, block.end).join(" ");
      continue;
    }
    if (!fits(lines, block)) {
      for (const part of partsOf(lines, inside(lines, block), `${headings}\n${first}`)) parts.push(part);
    } else if (oneLine && last?.end === block.start && block.end - last.start <= PARAGRAPH_LINES) last.end = block.end;
    else parts.push({ ...block, context: `${headings}\n${comment}` });
    comment = "";
  }
  return parts;
}

function fits(lines: string[], { start, end }: Span): boolean {
  return end - start <= MOST_LINES && lines.slice(start, end).join("\n").length <= MOST_CHARS;
}
