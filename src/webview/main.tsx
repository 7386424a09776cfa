import "@vscode/codicons/dist/codicon.css";
import "./styles/base.css";
import "./styles/transcript.css";
import "./styles/markdown.css";
import "./styles/dock.css";
import { computed } from "@preact/signals";
import { render, type VNode } from "preact";
import type { ToPanel } from "../view/protocol";
import { reportAttention } from "./attention";
import { Composer } from "./composer/composer";
import { focusComposer, receive } from "./composer/draft";
import { StatusLine } from "./composer/status";
import { isComposing } from "./controls";
import { Requests } from "./dock/requests";
import { Shelves } from "./dock/shelves";
import { onFields, onGiven } from "./fields";
import { onReply, tell } from "./host";
import { PlanDocument } from "./plan";
import { generation, lastRow, listOf, state, update } from "./store";
import { ENDINGS } from "./transcript/rows";
import { Transcript } from "./transcript/transcript";
import { announceReady } from "./unsaved";
import { Welcome } from "./welcome";

const SPOKEN_CHARACTERS = 1_000;

/** What a screen reader says: a waiting request, or how the turn ended. Streamed text would never let it finish. */
const announcement = computed(() => {
  const request = state.requests.value[0];
  if (request) return `Waiting for you: ${request.kind === "approval" ? request.title : `a ${request.kind}`}`;
  if (state.running.value) return "The agent is working.";
  const ending = lastRow.value?.value;
  if (ending?.kind !== "result") return "";
  const said = listOf(undefined).value?.rows.at(-2)?.value.text.slice(0, SPOKEN_CHARACTERS);
  return ENDINGS[ending.reason].text ?? said ?? "";
});

function Conversation(): VNode {
  const list = listOf(undefined).value;
  if (!list) return <div class="spacer" />;
  return list.rows.length > 0 ? <Transcript key={generation.value} list={list} /> : <Welcome />;
}

function App(): VNode {
  return (
    <main data-chat={state.chatId.value} data-running={String(state.running.value)}>
      <Title />
      <Conversation />
      <div class="dock">
        <Requests />
        <Shelves />
        <Composer />
        <StatusLine />
      </div>
      <Announcer />
    </main>
  );
}

function Title(): VNode {
  const title = state.title.value;
  return (
    <h1 class={listOf(undefined).value?.rows.length ? "title name" : "unseen"} title={title}>
      {title || "Ask Agent"}
    </h1>
  );
}

/** Escape first closes a list or leaves a field. Only where it has nothing else to do does it stop the task. */
function stopOnEscape(event: KeyboardEvent): void {
  if (event.key !== "Escape" || event.defaultPrevented || event.repeat || isComposing(event)) return;
  const field = event.target instanceof Element && event.target.closest("input, textarea, select");
  if (state.running.value && (!field || field.matches(".composer textarea"))) tell("stop");
}

function Announcer(): VNode {
  return <div class="unseen" role="status" aria-label="Agent status" data-text={announcement.value} />;
}

window.addEventListener("message", ({ data }: MessageEvent<ToPanel>) => {
  if (data.type === "update") update(data);
  else if (data.type === "fields") onFields(data);
  else if (data.type === "given") onGiven(data.draft);
  else if (data.type === "focus") focusComposer();
  else if (data.type === "reply") onReply(data.id, data.value);
});

reportAttention();
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => receive(event.dataTransfer, true) && event.preventDefault());
window.addEventListener("focus", () => document.activeElement === document.body && focusComposer());

void announceReady();
const { plan } = document.body.dataset;
if (!plan) document.addEventListener("keydown", stopOnEscape);
render(plan ? <PlanDocument id={plan} /> : <App />, document.body);
if (document.hasFocus()) focusComposer();
