import * as vscode from "vscode";
import { callsOf, textOf } from "../../agent/events";
import type { Chat } from "../../chats/chat";
import { locate } from "../../files/paths";
import { visible } from "../../permissions/visible";
import { clip } from "../../util";
import { DIFF_HEADER } from "../../view/feed";
import type { Actions, Button, CallDetail } from "../../view/protocol";
import { showModal } from "../modal";
import { openSettings } from "../settings";
import { storePaste } from "./attachments";
import { type Mentions, mentionUri } from "./mentions";
import { send, slashCommands } from "./send";
import type { Services } from "./services";

const DETAIL_CHARACTERS = 200_000;
const RECALLED_MESSAGES = 50;

const BUTTONS: Record<Exclude<Button, "open_settings" | "manage_trust">, string> = {
  set_key: "setApiKey",
  select_model: "selectModel",
  select_effort: "selectEffort",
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

  return {
    ready: () => view.loaded(),
    attention: (attention) => services.presence.report(view, attention),
    async send(draft, active) {
      await send(services, view.chat, draft, active);
      return true;
    },
    stop: () => view.chat.stop(),
    retry: () => void view.chat.retry(),
    unqueue(index, text) {
      const waiting = view.chat.queue[index]?.text === text;
      if (waiting) view.chat.unqueue(index);
      return waiting;
    },
    answer: (requestId, answer) => view.chat.answer(requestId, answer),
    showRequest: (requestId) => run("showRequest", { requestId }),
    async setMode(mode) {
      const { chat } = view;
      if (mode !== "bypassPermissions" || (await confirmBypass())) chat.setMode(mode);
      return chat.mode;
    },
    press(button, uri) {
      if (button === "manage_trust") return vscode.commands.executeCommand("workbench.trust.manage");
      return button === "open_settings" ? openSettings() : run(BUTTONS[button], { uri });
    },
    compare: (eventId) => run("compare", { eventId }),
    stopJob: (id) => view.chat.jobs.stop(id),
    async restore(eventId) {
      const { chat } = view;
      const choices = RESTORES.filter(({ what }) => chat.canRewind || what === "files");
      const what = (await vscode.window.showQuickPick(choices, { placeHolder: "What should go back?" }))?.what;
      return Boolean(what && (await run("restore", { chatId: chat.id, eventId, what })) && what !== "files");
    },
    async resend(eventId, text, restoreFiles) {
      const { chat } = view;
      const original = chat.transcript.events[eventId - 1];
      if (original?.type !== "user") return false;
      const restored = await run<boolean>("restore", { eventId, what: restoreFiles ? "both" : "conversation" });
      if (restored) void chat.send(text, original.attachments);
      return restored;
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
      (await slashCommands(services, view.chat)).map(({ name, description }) => ({ name, description })),
    drop: (uris) => Promise.all(uris.map((uri) => mentionUri(view.chat.workspace, vscode.Uri.parse(uri)))),
    paste: (name, base64) => storePaste(services, name, Buffer.from(base64, "base64")),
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

async function open({ workspace }: Chat, mentions: Mentions, path: string, line: number | undefined): Promise<void> {
  const place = await locate(workspace.files, path);
  // Merely looking at a network share signs in to it, and the link's text need not show where it leads.
  if (place.relative === undefined && place.real.startsWith("//")) throw new Error(`${path} is on another computer.`);
  const kind = (await workspace.files.stat(place.uri))?.kind;
  const found = kind ? place.uri : await mentions.byEnding(workspace, path);
  if (!found)
    return vscode.commands.executeCommand(
      "workbench.action.quickOpen",
      `./${path}${line ? `:${line}` : ""}`.slice(/^\w/.test(path) ? 2 : 0),
    );
  const selection = line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
  await vscode.commands.executeCommand(
    kind === "folder" ? "revealInExplorer" : "vscode.open",
    vscode.Uri.parse(found),
    { selection },
  );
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
