import { linesOf } from "../files/edits";

const COMMENT = /^\s*(\/\/|#|\{?\/\*|<!--|--|;|%|\*|[[(]?(\.\.\.|…) \w)/;
/** Words that say so by themselves, and words that do when they come with three dots. */
const PLAIN =
  /\b(rest of (the )?(code|file|class|func|method|impl)|remains? (the same|unchanged)|for brevity)|(unchanged|omitted)\W*$/i;
const WITH_DOTS = /\b(unchanged|omitted|same|before|rest|remain\w*|existing|previous|others?|more)\b|^\W+$/i;

/** A model that tires of copying writes a comment in place of the code, and so deletes it. */
export function refusePlaceholder(old: string, replacement: string): void {
  if (replacement.length > old.length * 0.7 || old.length - replacement.length < 200) return;
  const placeholder = linesOf(replacement).find((line) => {
    if (line.length > 200 || !COMMENT.test(line)) return false;
    return (PLAIN.test(line) || (/\.\.\.|…/.test(line) && WITH_DOTS.test(line))) && !old.includes(line.trim());
  });
  if (placeholder === undefined) return;
  throw new Error(
    `Nothing was changed: "${placeholder.trim()}" looks like a placeholder for the text that this would delete. ` +
      "Give the full text, or use Edit on only the parts that change.",
  );
}
