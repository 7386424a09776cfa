import { signal } from "@preact/signals";
import type { VNode } from "preact";
import type { Mention } from "../../view/protocol";
import { MENTION_ICONS } from "../chips";
import { Icon } from "../controls";
import { ask } from "../host";
import { input, setText, text } from "./draft";

interface Suggestion {
  icon?: string;
  label: string;
  detail?: string;
  /** What takes the place of the typed `@query` or `/query`. */
  insert: string;
  mention?: Mention;
}

/** `typed` is the `@query` or `/query` that the items answer. `selected` is -1 while Enter would send the text. */
export const menu = signal<{ typed: string; items: Suggestion[]; selected: number } | undefined>(undefined);
let searching: Promise<void> | undefined;

function typedQuery(): string | undefined {
  const caret = input.current?.selectionStart ?? 0;
  if (/^\/\S*$/.test(text.value)) return text.value;
  return /(?<!\S)@\S*$/.exec(text.value.slice(Math.max(0, caret - 200), caret))?.[0];
}

/** Enter takes only what begins as typed, so a word with an @ is not turned into some loose match. */
function isMeant({ label, detail = "", mention }: Suggestion, typed: string): boolean {
  const query = typed.slice(1);
  const fold = (name: string): string => (query === query.toLowerCase() ? name.toLowerCase() : name);
  return !mention || [label, mention.uri ? detail : label].some((name) => fold(name).startsWith(query));
}

/** One search runs at a time, and the next takes whatever has been typed meanwhile. */
export function suggest(): void {
  const typed = typedQuery();
  if (typed === undefined) menu.value = undefined;
  if (typed === undefined || searching || typed === menu.value?.typed) return;
  searching = find(typed).then((items) => {
    searching = undefined;
    if (document.activeElement !== input.current) return;
    menu.value = { typed, items, selected: items.findIndex((item) => isMeant(item, typed)) };
    suggest();
  });
}

async function find(typed: string): Promise<Suggestion[]> {
  const query = typed.slice(1);
  if (typed.startsWith("/")) {
    const commands = (await ask("slashCommands")) ?? [];
    return commands
      .filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()))
      .sort((a, b) => Number(b.name.startsWith(query)) - Number(a.name.startsWith(query)))
      .map(({ name, description }) => ({ label: `/${name}`, detail: description, insert: `/${name} ` }));
  }
  return ((await ask("findMentions", query)) ?? []).map((mention) => {
    const { kind, label, detail } = mention;
    const name = kind === "file" || kind === "folder" ? detail : label;
    return { icon: MENTION_ICONS[kind], label, detail, insert: `@${name} `, mention };
  });
}

function accept(item: Suggestion): void {
  const element = input.current;
  const typed = typedQuery();
  if (!element || typed === undefined) return;
  const end = typed.startsWith("/") ? typed.length : element.selectionStart;
  element.setRangeText(item.insert, end - typed.length, end, "end");
  setText(element.value, item.mention ? [item.mention] : []);
  menu.value = undefined;
}

/** Waits for a search under way, so that a quick Enter takes what was typed and not the list before it. */
async function acceptSelected(otherwise: () => void): Promise<void> {
  while (searching) await searching;
  const item = menu.value?.items[menu.value.selected];
  if (item) accept(item);
  else otherwise();
}

function acceptFirst(): void {
  if (menu.value?.items[0]) accept(menu.value.items[0]);
}

/** True if the key was for the menu. */
export function menuKey({ key, shiftKey }: KeyboardEvent, submit: () => void): boolean {
  const open = menu.value;
  if (!open || shiftKey) return false;
  const { items, selected } = open;
  const step = { ArrowDown: 1, ArrowUp: items.length - Number(selected >= 0) }[key];
  if (key === "Escape") menu.value = undefined;
  else if (items.length === 0) return false;
  else if (step !== undefined) menu.value = { ...open, selected: (selected + step) % items.length };
  else if (key === "Tab") void acceptSelected(acceptFirst);
  else if (key === "Enter" && items[selected]?.label !== text.value) void acceptSelected(submit);
  else return false;
  return true;
}

function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

export function Suggestions(): VNode | null {
  if (!menu.value) return null;
  const { items, selected } = menu.value;
  if (items.length === 0) return <p class="suggestions line dim">Nothing matches</p>;
  return (
    <div class="suggestions" id="suggestions" role="listbox" aria-label="Suggestions" tabIndex={-1}>
      {items.map((item, index) => (
        <div
          key={index}
          id={`suggestion-${index}`}
          class="line"
          role="option"
          tabIndex={-1}
          aria-selected={index === selected}
          ref={index === selected ? reveal : undefined}
          onMouseDown={(event) => {
            event.preventDefault();
            accept(item);
          }}
        >
          {item.icon && <Icon name={item.icon} />}
          <span class="name">{item.label}</span> <span class="subject">{item.detail}</span>
        </div>
      ))}
    </div>
  );
}
