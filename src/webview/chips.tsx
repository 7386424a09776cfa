import type { VNode } from "preact";
import { keyOf, type Mention, nameAmong } from "../view/protocol";
import { Icon, IconButton } from "./controls";

export const MENTION_ICONS: Record<Mention["kind"], string> = {
  file: "file",
  open: "file",
  folder: "folder",
  symbol: "symbol-method",
  selection: "list-selection",
  problems: "warning",
  git: "git-compare",
  terminal: "terminal",
  resource: "plug",
  pasted: "attach",
};

/** The chips of a message that is being written. `automatic` is the one that the editor has added. */
export function Chips(props: {
  chips: Mention[];
  automatic?: Mention | null;
  remove(chip: Mention): void;
}): VNode | null {
  const { chips, automatic, remove } = props;
  if (chips.length === 0) return null;
  return (
    <ul class="chips" aria-label="Context">
      {chips.map((chip) => (
        <li key={keyOf(chip)} class={chip === automatic ? "chip automatic" : "chip"} title={chip.detail}>
          <Icon name={MENTION_ICONS[chip.kind]} />
          <span>{nameAmong(chips, chip)}</span>
          <IconButton icon="close" label={`Remove ${nameAmong(chips, chip)}`} onClick={() => remove(chip)} />
        </li>
      ))}
    </ul>
  );
}

/** The chips of a message that has left the box. */
export function SentChips({ labels }: { labels: string[] }): VNode | null {
  if (labels.length === 0) return null;
  return (
    <ul class="chips" aria-label="Sent with it">
      {labels.map((label, index) => (
        <li key={index} class="chip" title={label}>
          <span>{label}</span>
        </li>
      ))}
    </ul>
  );
}
