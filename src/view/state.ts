import { raisedLimit } from "../agent/cost";
import type { Todo } from "../agent/events";
import { contextSize } from "../agent/window";
import type { Chat } from "../chats/chat";
import { waitingIn } from "../chats/compose";
import type { PendingRequest } from "../chats/requests";
import { visible } from "../permissions/visible";
import { plural } from "../util";
import { whatIsAsked } from "./approvals";
import type { Feed } from "./feed";
import type { State, Waiting } from "./protocol";

const MAX_FILES = 100;

/** The part of the panel's state that is the chat's own. */
export function stateOf(
  chat: Chat,
  feed: Feed,
  window: number | undefined,
): Omit<State, "model" | "jobs" | "otherChanges" | "failedServers" | "active"> {
  const { activity, turnSpend, chatSpend } = feed;
  const spent = chatSpend?.cost.usd ?? 0;
  const limit = chat.settings.maxCostUsd;
  return {
    chatId: chat.id,
    title: chat.title,
    running: chat.running,
    mode: chat.mode,
    activity,
    requests: waitingIn(chat).map((request) => describe(chat, request)),
    queue: chat.queue.map(({ text, attachments }) => ({ text, attachments: attachments.map(({ label }) => label) })),
    todos: todosOf(chat),
    changes: changesOf(chat),
    turnSpend,
    chatSpend,
    overLimit: limit > 0 && spent >= limit ? { spent, limit, raised: raisedLimit(limit, spent) } : null,
    context: window && chatSpend ? { used: contextSize(chat.transcript.main.events), window } : null,
    canRewind: chat.canRewind,
    canCompact: chat.canRewind,
    trusted: chat.workspace.trusted(),
    saveError: chat.saveError ?? chat.drafts.saveError ?? null,
  };
}

/** A job stays in view whichever chat is shown. */
export function jobsOf(chats: Chat[]): State["jobs"] {
  return chats
    .flatMap(({ jobs }) => jobs.list())
    .filter(({ running, failed }) => running || failed)
    .map(({ id, command, failed, status }) => ({
      id,
      command: visible(command),
      failure: failed ? status : undefined,
    }));
}

/** The texts of an edit stay here: its diff opens in the editor. */
function describe({ drafts }: Chat, request: PendingRequest): Waiting {
  if (request.kind === "plan") return { ...request, plan: drafts.fields[`plan:${request.id}`]?.text ?? request.plan };
  if (request.kind !== "approval") return request;
  const { id, kind, reason, always, prefix, action } = request;
  const { name, isCommand, files, detail } = whatIsAsked(request);
  const asked = { id, kind, files, reason: visible(reason), always: always && visible(always), prefix };
  if (files.length > 0) return { ...asked, title: `Change ${plural(files.length, "file")}?` };
  if (action) return { ...asked, title: `Allow it to ${visible(action)}?`, detail };
  return { ...asked, title: isCommand ? "Run this command?" : `Use ${name}?`, detail };
}

/** A finished list stays only until the next message. */
function todosOf({ transcript: { main } }: Chat): Todo[] {
  const list = main.last("todos");
  const open = list?.todos.some(({ status }) => status !== "completed");
  return list && (open || list.id > (main.last("user")?.id ?? 0)) ? list.todos : [];
}

function changesOf(chat: Chat): State["changes"] {
  const { files, ...summary } = chat.changes.summary();
  const sum = (side: "added" | "removed"): number => files.reduce((lines, file) => lines + file[side], 0);
  const shown = files
    .slice(0, MAX_FILES)
    .map((file) => ({ ...file, command: file.command && visible(file.command.slice(0, 200)) }));
  // Once the conversation has gone on, Redo is left to the palette, where it asks first.
  const canRedo = summary.canRedo && !chat.changes.undoing.redoable()?.outdated;
  return { ...summary, canRedo, files: shown, count: files.length, added: sum("added"), removed: sum("removed") };
}
