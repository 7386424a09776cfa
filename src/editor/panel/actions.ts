import * as vscode from "vscode";
import { callsOf, textOf } from "../../agent/events";
import type { Chat } from "../../chats/chat";
import { answer, draftAt, resend, submit, takeBack } from "../../chats/compose";
import { lookUp } from "../../context/references";
import { visible } from "../../permissions/visible";
import { clip } from "../../util";
import { DIFF_HEADER } from "../../view/feed";
import type { Actions, Button, CallDetail, Unsaved } from "../../view/protocol";
import { showError } from "../log";
import { showModal } from "../modal";
import { holdPaste } from "./attachments";
import { type Mentions, mentionUri } from "./mentions";
import { senderFor } from "./send";
import type { Services } from "./services";

const DETAIL_CHARACTERS = 200_000;
const RECALLED_MESSAGES = 50;

const BUTTONS: Record<Exclude<Button, "manage_trust">, string> = {
  set_key: "setApiKey",
  select_model: "selectModel",
  select_effort: "selectEffort",
  open_settings: "openSettings",
  raise_limit: "raiseCostLimit",
  walkthrough: "getStarted",
  new_chat: "newChat",
  show_log: "showLog",
  show_servers: "mcpServers",
  review: "reviewChanges",
  keep: "keepChanges",
  undo: "undoChanges",
  redo: "redo",
};

const RESTORES = [
  { what: "both", label: "Restore files and conversation", detail: "Go back to just before this message." },
  { what: "files", label: "Restore files", detail: "Undo the changes since this message, and keep the conversation." },
  {
    what: "conversation",
    label: "Restore conversation",
    detail: "Drop this message and what followed, and keep the files.",
  },
];

export function actionsFor(services: Services, view: { chat: Chat; loaded(): void }): Actions {
  const { models, mentions } = services;
  const run = async <T>(name: string, target: object): Promise<T> =>
    vscode.commands.executeCommand<T>(`askAgent.${name}`, { chatId: view.chat.id, ...target });
  const jobsWith = (id: string): Chat["jobs"] | undefined =>
    services.chats.all().find(({ jobs }) => jobs.get(id))?.jobs;

  function save(change: Unsaved): void {
    const { seen, at } = change;
    const field = change.kind === "write" ? change.field : "message";
    // The page carries what it has typed into the box of a chat that was just left over to the next.
    const chat = field === "message" ? view.chat : services.chats.get(seen.chatId);
    const written = change.kind === "write" ? change.draft : null;
    if (change.kind === "send") submit(chat, change.draft, senderFor(services, chat, change.active)).catch(showError);
    if (chat.id === seen.chatId) chat.drafts.typed(field, written ?? undefined, { given: seen.given, at });
    // The message itself will say what is wrong with the model.
    if (written?.text) view.chat.warm().catch(() => {});
  }

  return {
    ready(left) {
      const { id, drafts } = view.chat;
      const ids = [id, services.chats.formerIds.get(view.chat)];
      const own = left.filter(({ seen }) => ids.includes(seen.chatId)).sort((a, b) => a.at - b.at);
      for (const change of own)
        if (change.at > drafts.typedAt) save({ ...change, seen: { ...change.seen, chatId: id } });
      view.loaded();
      return own;
    },
    attention: (attention) => services.presence.report(view, attention),
    save,
    send: (draft) => submit(view.chat, draft, senderFor(services, view.chat)),
    stop: () => view.chat.stop(),
    retry: () => void view.chat.retry(),
    takeBack: (index, text) => view.chat.queue[index]?.text === text && takeBack(view.chat, index),
    answer: (requestId, given) => answer(view.chat, requestId, given),
    openPlan: (requestId) => services.openPlan(view.chat, requestId),
    showRequest: (requestId) => run("showRequest", { requestId }),
    async setMode(mode) {
      const { chat } = view;
      if (mode !== "bypassPermissions" || (await confirmBypass())) chat.setMode(mode);
      return chat.mode;
    },
    press(button, uri) {
      if (button === "manage_trust") return vscode.commands.executeCommand("workbench.trust.manage");
      return run(BUTTONS[button], { uri });
    },
    compare: (eventId) => run("compare", { eventId }),
    stopJob: (id) => jobsWith(id)?.stop(id),
    showJob: (id) => jobsWith(id)?.show(id),
    toBackground: (callId) => view.chat.jobs.sendToBackground(callId),
    async restore(eventId) {
      const { chat } = view;
      const choices = RESTORES.filter(({ what }) => chat.canRewind || what === "files");
      const what = (await vscode.window.showQuickPick(choices, { placeHolder: "What should go back?" }))?.what;
      if (!what || !(await run("restore", { chatId: chat.id, eventId, what })) || what === "files") return;
      chat.drafts.tidy();
      chat.drafts.give(draftAt(chat, eventId));
    },
    draftAt: (eventId) => draftAt(view.chat, eventId),
    resend(eventId, restoreFiles) {
      const restore = (): Promise<boolean> => run("restore", { eventId, what: restoreFiles ? "both" : "conversation" });
      return resend(view.chat, eventId, restore, senderFor(services, view.chat));
    },
    async existing(paths) {
      const found = await Promise.all(paths.map((path) => targetsOf(view.chat, mentions, path)));
      return paths.filter((_, index) => found[index]?.length);
    },
    open: (path, line) => open(view.chat, mentions, path, line),
    copy: (text) => vscode.env.clipboard.writeText(text),
    page: (agent, before) => services.feedOf(view.chat).page(agent ?? undefined, before ?? undefined),
    detail: (callId) => detailOf(view.chat, callId),
    sentMessages() {
      const texts = view.chat.transcript.events.flatMap((event) =>
        event.type === "user" && !event.agent ? [event.text] : [],
      );
      return [...new Set(texts.reverse())].slice(0, RECALLED_MESSAGES);
    },
    findMentions: (query) => mentions.find(view.chat.workspace, query),
    slashCommands: async () =>
      (await senderFor(services, view.chat).commands(() => {})).map(({ name, description }) => ({ name, description })),
    async drop(uris) {
      const { workspace, drafts } = view.chat;
      const found = uris.map((uri) => mentionUri(workspace, vscode.Uri.parse(uri)));
      drafts.give({ text: "", mentions: await Promise.all(found) });
    },
    async paste(name, base64) {
      const { chat } = view;
      chat.drafts.give({ text: "", mentions: [await holdPaste(chat, name, Buffer.from(base64, "base64"))] });
    },
    offers: () => models.offers(),
    takeOffer: (id) => models.takeOffer(id),
  };
}

async function confirmBypass(): Promise<boolean> {
  const bypass = "Bypass Permissions";
  const detail =
    "In this chat the agent will edit files and run any command without asking. Only your deny rules will stop it, " +
    "and undo does not reach beyond the workspace.";
  return (await showModal("Bypass permissions?", detail, { first: "Keep Current Mode", actions: [bypass] })) === bypass;
}

/** What a reference may mean. A bare word is too easily a folder's name, or that of a file deep in the project. */
async function targetsOf({ workspace }: Chat, mentions: Mentions, path: string): Promise<string[]> {
  const at = await lookUp(workspace.files, path);
  if (at) return at.kind === "file" || /\w\//.test(path) ? [at.place.uri] : [];
  return /[./]\w/.test(path) ? mentions.byEnding(workspace, path) : [];
}

async function open(chat: Chat, mentions: Mentions, path: string, line: number | undefined): Promise<void> {
  const { executeCommand } = vscode.commands;
  const [uri, ...others] = await targetsOf(chat, mentions, path);
  if (!uri) throw new Error(`${path} no longer exists.`);
  if (others.length > 0)
    return executeCommand(
      "workbench.action.quickOpen",
      `./${path}${line ? `:${line}` : ""}`.slice(/^\w/.test(path) ? 2 : 0),
    );
  const isFolder = (await chat.workspace.files.stat(uri))?.kind === "folder";
  const selection = line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
  await executeCommand(isFolder ? "revealInExplorer" : "vscode.open", vscode.Uri.parse(uri), { selection });
}

function detailOf({ transcript: { events } }: Chat, callId: string): CallDetail {
  const label = events
    .filter((event) => event.type === "tool_use" || event.type === "tool_result")
    .findLast((event) => event.callId === callId);
  const { content = [], diff } = label?.type === "tool_result" ? label : {};
  const reply = events.findLast(
    (event) => event.type === "assistant" && callsOf(event.content).some(({ id }) => id === callId),
  );
  const call = reply?.type === "assistant" ? callsOf(reply.content).find(({ id }) => id === callId) : undefined;
  const fields = Object.entries(call?.input ?? {}).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  const input =
    label?.kind === "command" && fields.length === 1 ? String(Object.values(call?.input ?? {})) : fields.join("\n");
  return {
    input: diff || (label?.kind === "read" && fields.length === 1) ? "" : visible(clip(input, DETAIL_CHARACTERS)),
    output: clip(textOf(content), DETAIL_CHARACTERS),
    diff:
      diff &&
      clip(diff.replaceAll(DIFF_HEADER, diff.match(DIFF_HEADER)?.length === 1 ? "" : "@ $1\n"), DETAIL_CHARACTERS),
    images: content.filter((part) => part.type === "image"),
    line: diff ? firstChangedLine(diff) : undefined,
  };
}

function firstChangedLine(diff: string): number | undefined {
  const [, start, context = ""] = /^@@ -\S+ \+(\d+).*\n((?: .*\n){0,3})/m.exec(diff) ?? [];
  return Number(start) + context.split("\n").length - 1 || undefined;
}
