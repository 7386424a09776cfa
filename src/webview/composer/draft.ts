import { computed, signal } from "@preact/signals";
import { createRef } from "preact";
import {
  EMPTY_DRAFT,
  type Field,
  isBlank,
  joinDrafts,
  keyOf,
  MAX_PASTE_BYTES,
  type Mention,
} from "../../view/protocol";
import { draftIn, sendMessage, write } from "../fields";
import { tell } from "../host";
import { state } from "../store";

export const draft = computed(() => draftIn("message") ?? EMPTY_DRAFT);
export const text = computed(() => draft.value.text);
/** Why the last paste or drop was refused. */
export const refusal = signal("");
export const input = createRef<HTMLTextAreaElement>();

/** The editor's chip that the user removed. It stays away until the file or selection changes. */
const dismissed = signal("");
export const active = computed(() => {
  const mention = state.active.value;
  return mention && ![dismissed.value, ...draft.value.mentions.map(keyOf)].includes(keyOf(mention)) ? mention : null;
});

export function focusComposer(): void {
  input.current?.focus();
}

export function setText(text: string, added: Mention[] = []): void {
  write("message", joinDrafts({ ...draft.value, text }, { text: "", mentions: added }));
}

export function remove(mention: Mention): void {
  if (mention === active.value) dismissed.value = keyOf(mention);
  else removeChip("message", mention);
  focusComposer();
}

/** An `@path` that stayed in the text would attach the file again. */
export function removeChip(field: Field, chip: Mention): void {
  const { text, mentions } = draftIn(field) ?? EMPTY_DRAFT;
  const path = chip.detail ?? chip.label;
  write(field, { text: text.split(`@${path}`).join(path), mentions: mentions.filter((other) => other !== chip) });
}

export function send(): void {
  if (isBlank(draft.value)) return;
  sendMessage(active.value);
  refusal.value = "";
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
  else if (uris.length > 0) tell("drop", uris);
  if (dropped) focusComposer();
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
  reader.onload = () => {
    const url = String(reader.result);
    tell("paste", file.name, url.slice(url.indexOf(",") + 1));
  };
  reader.readAsDataURL(file);
}
