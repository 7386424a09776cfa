/** A chip: context that goes with a message. */
export interface Mention {
  /** "open" tells the model only the name of the file in the editor. */
  kind: "file" | "folder" | "symbol" | "selection" | "open" | "problems" | "git" | "terminal" | "resource" | "pasted";
  label: string;
  detail?: string;
  uri?: string;
  /** The line and column of its start and of its end, counted from 0. */
  range?: [number, number, number, number];
  /** The name under which the chat holds its content. Without one, it is read when the message is sent. */
  held?: string;
}

/** A message as it is being written. */
export interface Draft {
  text: string;
  mentions: Mention[];
}

export const EMPTY_DRAFT: Draft = { text: "", mentions: [] };

/** The places where the user writes: the message box, a request's card, a plan's document and an earlier message. */
export type Field = "message" | `answer:${string}` | `plan:${string}` | `edit:${number}`;
export type Fields = Partial<Record<Field, Draft>>;

export function isBlank({ text, mentions }: Draft): boolean {
  return !text.trim() && mentions.length === 0;
}

export function keyOf({ kind, uri, held, label, detail, range }: Mention): string {
  return `${uri ?? held ?? [kind, label, detail]} ${range}`;
}

/** Adds to a draft, and never replaces what the user has typed. */
export function joinDrafts(draft: Draft, added: Draft): Draft {
  const mentions = new Map([...draft.mentions, ...added.mentions].map((mention) => [keyOf(mention), mention]));
  return { text: [added.text, draft.text].filter(Boolean).join("\n\n"), mentions: [...mentions.values()] };
}

/** A chip's name, which is its path if another chip has the same label. */
export function nameAmong(mentions: Mention[], mention: Mention): string {
  const shared = mentions.some((other) => other !== mention && other.label === mention.label);
  return (shared && mention.detail) || mention.label;
}
