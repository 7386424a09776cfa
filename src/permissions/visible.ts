import { codeOf } from "../util";

/** Control and direction marks, characters without width, and spaces that pass for the ordinary one. */
const HIDDEN = /(?![\n\t ])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out the characters that could make a text look like another, as in `⟨U+202E⟩`. Lines and tabs stay. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (hidden) => `⟨${codeOf(hidden)}⟩`);
}
