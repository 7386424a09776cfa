import type { VNode } from "preact";
import { isBlank } from "../../view/protocol";
import { Chips } from "../chips";
import { Icon, IconButton, isComposing, onEnter } from "../controls";
import { ask, tell } from "../host";
import { state } from "../store";
import { active, draft, input, receive, refusal, remove, send, setText, text } from "./draft";
import { ModelPicker, ModePicker } from "./status";
import { menu, menuKey, Suggestions, suggest } from "./suggestions";

export function Composer(): VNode {
  return (
    <div class="composer">
      <Suggestions />
      <Context />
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

/** What the box would do with its text now. */
function purpose(): { placeholder: string; button: string } {
  const waiting = state.requests.value[0]?.kind;
  if (waiting === "question") return { placeholder: "Answer the question", button: "Send" };
  if (waiting === "plan") return { placeholder: "Say what should change in the plan", button: "Send" };
  if (state.running.value) return { placeholder: "Add to the task while it runs", button: "Queue" };
  return { placeholder: "Ask, or describe a change", button: "Send" };
}

function Input(): VNode {
  const listed = Boolean(menu.value?.items.length);
  return (
    <textarea
      ref={input}
      aria-label="Message"
      aria-autocomplete="list"
      aria-controls={listed ? "suggestions" : undefined}
      aria-activedescendant={listed && menu.value?.selected !== -1 ? `suggestion-${menu.value?.selected}` : undefined}
      placeholder={purpose().placeholder}
      value={text.value}
      onInput={(event) => {
        setText(event.currentTarget.value);
        suggest();
      }}
      onKeyDown={onKey}
      onPaste={(event) => receive(event.clipboardData, false) && event.preventDefault()}
      onBlur={() => (menu.value = undefined)}
    />
  );
}

function SendButtons(): VNode {
  const empty = isBlank(draft.value);
  const running = state.running.value;
  return (
    <>
      {running && <IconButton icon="stop-circle" label="Stop" onClick={() => tell("stop")} />}
      {!(running && empty) && <IconButton icon="send" label={purpose().button} disabled={empty} onClick={submit} />}
    </>
  );
}

function Context(): VNode {
  const { mentions } = draft.value;
  return (
    <>
      <Chips chips={active.value ? [active.value, ...mentions] : mentions} automatic={active.value} remove={remove} />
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
  send();
}

function startMention(): void {
  const element = input.current;
  if (!element) return;
  element.focus();
  const { selectionEnd } = element;
  element.setRangeText(/\S/.test(text.value.charAt(selectionEnd - 1)) ? " @" : "@", selectionEnd, selectionEnd, "end");
  setText(element.value);
  suggest();
}

function onKey(event: KeyboardEvent): void {
  if (isComposing(event)) return;
  if (menuKey(event, submit) || recallKey(event)) event.preventDefault();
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
  setText(message);
}
