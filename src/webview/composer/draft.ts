import { computed, effect, signal } from "@preact/signals";
import { createRef } from "preact";
import { MAX_PASTE_BYTES, type Mention } from "../../view/protocol";
import { ask, editor } from "../host";
import { state } from "../store";

const saved = editor.getState();
export const text = signal(saved?.text ?? "");
export const mentions = signal(saved?.mentions ?? []);
/** Why the last paste or drop was refused. */
export const refusal = signal("");
export const input = createRef<HTMLTextAreaElement>();

/** The editor's chip that the user removed. It stays away until the file or selection changes. */
const dismissed = signal("");
export const active = computed(() => {
  const mention = state.active.value;
  return mention && ![dismissed.value, ...mentions.value.map(keyOf)].includes(keyOf(mention)) ? mention : null;
});

effect(() => editor.setState({ text: text.value, mentions: mentions.value, chatId: state.chatId.value }));

export function keyOf({ kind, uri, label, range }: Mention): string {
  return `${kind} ${uri ?? label} ${range}`;
}

export function focusComposer(): void {
  input.current?.focus();
}

/** Adds to the draft, and never replaces what the user has typed. */
export function compose(added: Mention[], words = ""): void {
  mentions.value = [...new Map([...mentions.value, ...added].map((mention) => [keyOf(mention), mention])).values()];
  text.value = [words, text.value].filter(Boolean).join("\n\n");
  focusComposer();
}

export function remove(mention: Mention): void {
  if (mention === active.value) dismissed.value = keyOf(mention);
  mentions.value = mentions.value.filter((other) => other !== mention);
  focusComposer();
}

export async function send(): Promise<void> {
  const draft = { text: text.value, mentions: mentions.value };
  if (!draft.text.trim()) return;
  const sent = ask("send", draft, active.value);
  text.value = "";
  mentions.value = [];
  refusal.value = "";
  if (!(await sent)) compose(draft.mentions, draft.text);
}

/** Takes the files of a paste or drop. False if there are none, so that text is inserted as usual. */
export function receive(data: DataTransfer | null, dropped: boolean): boolean {
  // The explorer and editor tabs give all their URIs only under the editor's own type.
  const list = dropped && (data?.getData("application/vnd.code.uri-list") || data?.getData("text/uri-list"));
  const uris = (list || "").split(/\r?\n/).filter((uri) => uri && !/^(#|https?:)/.test(uri));
  // A spreadsheet or word processor puts a picture of copied text beside it.
  const files = !dropped && data?.types.includes("text/rtf") ? [] : [...(data?.files ?? [])];
  refusal.value = "";
  if (files.length > 0) for (const file of files) paste(file);
  else if (uris.length > 0) void ask("drop", uris).then((found) => compose(found ?? []));
  return files.length + uris.length > 0;
}

function paste(file: File): void {
  if (file.size > MAX_PASTE_BYTES) {
    refusal.value = `${file.name} is over ${MAX_PASTE_BYTES / 2 ** 20} MB. Put it in the workspace and mention it with @.`;
    return;
  }
  const reader = new FileReader();
  reader.onerror = () => {
    refusal.value = `${file.name} could not be read. If it is a folder, mention it with @.`;
  };
  reader.onload = async () => {
    const url = String(reader.result);
    const mention = await ask("paste", file.name, url.slice(url.indexOf(",") + 1));
    if (mention) compose([mention]);
  };
  reader.readAsDataURL(file);
}
