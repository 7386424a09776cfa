import { batch, computed, type ReadonlySignal, type Signal, signal } from "@preact/signals";
import { appendText, type Page, type Patch, type Row, type State, type ToPanel } from "../view/protocol";
import { ask } from "./host";

/** One signal for each field, so that a change redraws only what shows it. */
export const state: { [Key in keyof State]: Signal<State[Key]> } = {
  chatId: signal(""),
  title: signal(""),
  running: signal(false),
  mode: signal("default"),
  activity: signal(null),
  model: signal(null),
  requests: signal([]),
  queue: signal([]),
  todos: signal([]),
  changes: signal(null),
  jobs: signal([]),
  turnSpend: signal(null),
  chatSpend: signal(null),
  overLimit: signal(null),
  context: signal(null),
  canRewind: signal(false),
  canCompact: signal(false),
  otherChanges: signal(0),
  failedServers: signal([]),
  trusted: signal(true),
  saveError: signal(null),
  active: signal(null),
};

export interface RowList {
  rows: Signal<Row>[];
  more: boolean;
  /** Whether the last change put rows in front, which must not move what the user is reading. */
  prepended?: boolean;
}

const rows = new Map<string, Signal<Row>>();
/** The loaded rows of each agent. The main one is undefined, and a sub-agent's load when its Task row expands. */
const lists = new Map<string | undefined, Signal<RowList | undefined>>();
const expanded = signal<ReadonlySet<string>>(new Set());
const loading = new Set<string | undefined>();

/** Counts the times that the conversation was replaced. */
export const generation = signal(0);
export const lastRow: ReadonlySignal<Signal<Row> | undefined> = computed(() => listOf(undefined).value?.rows.at(-1));

export function listOf(agent: string | undefined): Signal<RowList | undefined> {
  const list = lists.get(agent) ?? signal<RowList | undefined>(undefined);
  lists.set(agent, list);
  return list;
}

export function isExpanded(key: string): boolean {
  return expanded.value.has(key);
}

/** Kept here because a row leaves the DOM, and loses its own state, when it is scrolled away. */
export function toggle(key: string): void {
  const keys = new Set(expanded.value);
  if (!keys.delete(key)) keys.add(key);
  expanded.value = keys;
}

export async function loadEarlier(agent: string | undefined): Promise<void> {
  const list = listOf(agent);
  if (loading.has(agent) || list.value?.more === false) return;
  const asked = generation.value;
  loading.add(agent);
  const page = await ask("page", agent, list.value?.rows[0]?.value.key);
  loading.delete(agent);
  if (page && asked === generation.value) prepend(agent, page);
}

export function update({ page, patches, state: changed }: ToPanel & { type: "update" }): void {
  batch(() => {
    if (changed.chatId) expanded.value = new Set();
    if (page) {
      rows.clear();
      for (const list of lists.values()) list.value = undefined;
      generation.value++;
      prepend(undefined, page);
    }
    for (const patch of patches) apply(patch);
    for (const key of Object.keys(changed) as (keyof State)[]) (state[key] as Signal<unknown>).value = changed[key];
  });
}

function prepend(agent: string | undefined, page: Page): void {
  const list = listOf(agent);
  const later = list.value?.rows ?? [];
  list.value = { rows: [...page.rows.map(keep), ...later], more: page.more, prepended: later.length > 0 };
}

function keep(row: Row): Signal<Row> {
  const kept = signal(row);
  rows.set(row.key, kept);
  return kept;
}

function apply(patch: Patch): void {
  const old = rows.get(patch.op === "put" ? patch.row.key : patch.key);
  if (patch.op === "put") {
    if (old) old.value = patch.row;
    else edit(patch.row.agent, (loaded) => [...loaded, keep(patch.row)]);
  } else if (old && patch.op === "append") {
    old.value = appendText(old.value, patch.text);
  } else if (old) {
    rows.delete(patch.key);
    edit(old.value.agent, (loaded) => loaded.filter((row) => row !== old));
  }
}

function edit(agent: string | undefined, change: (loaded: Signal<Row>[]) => Signal<Row>[]): void {
  const list = listOf(agent);
  if (list.value) list.value = { rows: change(list.value.rows), more: list.value.more };
}
