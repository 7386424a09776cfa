import type { VNode } from "preact";
import type { Mention } from "../../view/protocol";
import { Icon, IconButton, isComposing, onEnter } from "../controls";
import { ask, tell } from "../host";
import { state } from "../store";
import { active, input, keyOf, mentions, receive, refusal, remove, send, text } from "./draft";
import { ModelPicker, ModePicker } from "./status";
import { MENTION_ICONS, menu, menuKey, Suggestions, suggest } from "./suggestions";

export function Composer(): VNode {
  return (
    <div class="composer">
      <Suggestions />
      <Chips />
      <Input />
      <div class="toolbar">
        <IconButton icon="mention" label="Add context" onClick={startMention} />
        <ModePicker />
        <ModelPicker />
        <span class="spacer" />
        <SendButtons />
      </div>
    </div>
  );
}

function Input(): VNode {
  const listed = Boolean(menu.value?.items.length);
  return (
    <textarea
      ref={input}
      aria-label="Message"
      aria-autocomplete="list"
      aria-controls={listed ? "suggestions" : undefined}
      aria-activedescendant={listed ? `suggestion-${menu.value?.selected}` : undefined}
      placeholder={state.running.value ? "Add to the task while it runs" : "Ask, or describe a change"}
      value={text.value}
      onInput={(event) => {
        text.value = event.currentTarget.value;
        suggest();
      }}
      onKeyDown={onKey}
      onPaste={(event) => receive(event.clipboardData, false) && event.preventDefault()}
      onBlur={() => (menu.value = undefined)}
    />
  );
}

function SendButtons(): VNode {
  const empty = !text.value.trim();
  const running = state.running.value;
  return (
    <>
      {running && <IconButton icon="stop-circle" label="Stop" onClick={() => tell("stop")} />}
      {!(running && empty) && (
        <IconButton icon="send" label={running ? "Queue" : "Send"} disabled={empty} onClick={submit} />
      )}
    </>
  );
}

function Chips(): VNode {
  const chips: Mention[] = active.value ? [active.value, ...mentions.value] : mentions.value;
  return (
    <>
      {chips.length > 0 && (
        <ul class="chips" aria-label="Context">
          {chips.map((mention) => (
            <li
              key={keyOf(mention)}
              class={mention === active.value ? "chip automatic" : "chip"}
              title={mention.detail}
            >
              <Icon name={MENTION_ICONS[mention.kind]} />
              <span>{mention.label}</span>
              <IconButton icon="close" label={`Remove ${mention.label}`} onClick={() => remove(mention)} />
            </li>
          ))}
        </ul>
      )}
      {refusal.value && (
        <p class="notice small" role="alert">
          <Icon name="warning" /> <span>{refusal.value}</span>
        </p>
      )}
    </>
  );
}

function submit(): void {
  menu.value = undefined;
  input.current?.focus();
  void send();
}

function startMention(): void {
  const element = input.current;
  if (!element) return;
  element.focus();
  const { selectionEnd } = element;
  element.setRangeText(/\S/.test(text.value.charAt(selectionEnd - 1)) ? " @" : "@", selectionEnd, selectionEnd, "end");
  text.value = element.value;
  suggest();
}

function onKey(event: KeyboardEvent): void {
  if (isComposing(event)) return;
  if (menuKey(event) || recallKey(event)) event.preventDefault();
  else onEnter(submit)(event);
}

let recalled = { messages: [""], index: 0 };

/** Up and Down walk through earlier messages, but never away from text that the user has typed or changed. */
function recallKey({ key, shiftKey }: KeyboardEvent): boolean {
  const step = { ArrowUp: 1, ArrowDown: -1 }[key];
  if (!step || shiftKey) return false;
  const caret = input.current?.selectionStart;
  const passed = step > 0 ? text.value.slice(0, caret) : text.value.slice(caret);
  if (passed.includes("\n") || (text.value !== "" && text.value !== recalled.messages[recalled.index])) return false;
  void recall(step);
  return true;
}

async function recall(step: number): Promise<void> {
  if (text.value === "") {
    const sent = (await ask("sentMessages")) ?? [];
    if (text.value !== "") return;
    recalled = { messages: ["", ...sent], index: 0 };
  }
  const message = recalled.messages[recalled.index + step];
  if (message === undefined) return;
  recalled.index += step;
  text.value = message;
}
