/** In a larger block the lines are paired in the order in which they stand. */
const MAX_COMPARISONS = 40_000;
/** Lines that have nothing in common are still better paired than left alone. */
const ANY_PAIR = 0.01;

/**
 * Which new line takes the place of which old one, in a block that was replaced: for each old line the index of its
 * successor, if it has one. The pairs keep their order and share as many words as they can.
 */
export function successors(old: readonly string[], fresh: readonly string[]): (number | undefined)[] {
  const comparisons = old.length * fresh.length;
  if (comparisons <= 1 || comparisons > MAX_COMPARISONS) {
    return old.map((_, index) => (index < fresh.length ? index : undefined));
  }
  const [oldWords, freshWords] = [old.map(wordsOf), fresh.map(wordsOf)];
  // For each place in both lists, the best total for the lines from there on.
  const totals = new Float64Array((old.length + 1) * (fresh.length + 1));
  const cell = (from: number, to: number): number => from * (fresh.length + 1) + to;
  const best = (from: number, to: number): number => totals[cell(from, to)] ?? 0;
  const paired = (from: number, to: number): number =>
    ANY_PAIR + likeness(oldWords[from], freshWords[to]) + best(from + 1, to + 1);
  for (let from = old.length - 1; from >= 0; from--) {
    for (let to = fresh.length - 1; to >= 0; to--) {
      totals[cell(from, to)] = Math.max(paired(from, to), best(from + 1, to), best(from, to + 1));
    }
  }

  const result = new Array<number | undefined>(old.length);
  for (let [from, to] = [0, 0]; from < old.length && to < fresh.length; ) {
    if (best(from, to) === paired(from, to)) result[from++] = to++;
    else if (best(from, to) === best(from + 1, to)) from++;
    else to++;
  }
  return result;
}

function wordsOf(line: string): Set<string> {
  return new Set(
    line
      .slice(0, 300)
      .toLowerCase()
      .match(/[a-z\x80-\uffff]+|\d+|\S/g),
  );
}

/** From 0, for no word in common, to 1. */
function likeness(a = new Set<string>(), b = new Set<string>()): number {
  let shared = 0;
  for (const word of a) if (b.has(word)) shared++;
  return shared === 0 ? 0 : (2 * shared) / (a.size + b.size);
}
