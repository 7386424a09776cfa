import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Chat } from "../../chats/chat";
import {
  type Actions,
  appendText,
  EMPTY_DRAFT,
  LIVE_OUTPUT,
  type ModelView,
  type Patch,
  type State,
  type ToHost,
  type ToPanel,
} from "../../view/protocol";
import { jobsOf, stateOf } from "../../view/state";
import { showError } from "../log";
import { actionsFor } from "./actions";
import { modelInfo } from "./attachments";
import type { Services } from "./services";

/**
 * The least time between two updates. Each crosses the editor's main thread, which the agent's file calls need too,
 * so only text that is being written goes at the pace of frames.
 */
const FRAME_MS = 14;
const STEP_MS = 100;

/** One webview, in the sidebar or an editor tab, and the chat that it shows. With `planId` it shows only that plan. */
export class ChatView {
  private watching: vscode.Disposable | undefined;
  private ready = false;
  private afresh = true;
  private patches: Patch[] = [];
  private readonly early: ToPanel[] = [];
  private readonly sent = new Map<string, string>();
  private due: { at: number; timer: NodeJS.Timeout } | undefined;
  private lastUpdate = 0;
  /** How many of the additions to the message box the page has been sent. */
  private given = 0;
  private model: ModelView | null = null;
  private contextWindow: number | undefined;

  constructor(
    private readonly services: Services,
    private readonly frame: vscode.WebviewView | vscode.WebviewPanel,
    public chat: Chat,
    planId = "",
  ) {
    const { context, models, mcp, active } = services;
    const actions = actionsFor(services, this);
    const root = vscode.Uri.joinPath(context.extensionUri, "dist", "webview");
    frame.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [root] };
    frame.webview.html = html(frame.webview, root, planId);
    const listeners = vscode.Disposable.from(
      frame.webview.onDidReceiveMessage((message: ToHost) => this.receive(actions, message)),
      models.changed.on(() => void this.readModel()),
      services.chats.reviewChanged.on(() => this.schedule(STEP_MS)),
      services.chats.changed.on(() => this.schedule(STEP_MS)),
      mcp.changed.on(() => this.schedule(STEP_MS)),
      active.changed.on(() => this.schedule(STEP_MS)),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.schedule(STEP_MS)),
      vscode.workspace.onDidChangeConfiguration(() => this.schedule(STEP_MS)),
    );
    frame.onDidDispose(() => {
      this.ready = false;
      services.presence.report(this, { focused: false, writing: false });
      listeners.dispose();
      this.watching?.dispose();
    });
    this.watch();
    void this.readModel();
  }

  show(chat: Chat): void {
    const left = this.chat.drafts.fields.message;
    this.chat = chat;
    this.watch();
    this.postFields(left);
  }

  /** The page has loaded, for the first time or again, and knows nothing. */
  loaded(): void {
    this.ready = true;
    this.afresh = true;
    this.sent.clear();
    this.postFields();
    this.update();
    for (const message of this.early.splice(0)) this.post(message);
    void this.readModel();
  }

  visibilityChanged(): void {
    this.schedule(0);
  }

  /** Puts the cursor in the message box. */
  focus(): void {
    this.post({ type: "focus" });
  }

  private postFields(left = EMPTY_DRAFT): void {
    const { id: chatId, drafts } = this.chat;
    this.given = drafts.givenCount;
    if (this.ready) this.post({ type: "fields", fields: drafts.fields, seen: { chatId, given: this.given }, left });
  }

  private draftsChanged(): void {
    const { drafts } = this.chat;
    if (this.ready) for (const draft of drafts.givenAfter(this.given)) this.post({ type: "given", draft });
    this.given = drafts.givenCount;
    this.schedule(STEP_MS);
  }

  private watch(): void {
    const { transcript, changed, drafts } = this.chat;
    this.watching?.dispose();
    this.watching = vscode.Disposable.from(
      this.services.feedOf(this.chat).patches.on((patch) => this.collect(patch)),
      transcript.updates.on((event) => {
        // Some servers know the window only once they have loaded the model.
        if (event.type === "start" && event.agent === undefined) this.contextWindow = event.contextWindow;
        this.schedule(event.type === "text_delta" || event.type === "thinking_delta" ? FRAME_MS : STEP_MS);
      }),
      changed.on(() => this.schedule(FRAME_MS)),
      drafts.changed.on(() => this.draftsChanged()),
    );
    this.afresh = true;
    this.schedule(0);
  }

  private async readModel(): Promise<void> {
    const model = await this.services.models.status();
    if (model.model !== this.model?.model) this.contextWindow = undefined;
    this.model = model;
    this.schedule(0);
    // Loading an SDK would compete with loading the page.
    if (!this.ready) return;
    this.services.models.warm();
    const info = await modelInfo(this.chat);
    if (info && this.model === model) this.contextWindow = info.contextWindow;
    this.schedule(STEP_MS);
  }

  private collect(patch: Patch | "reset"): void {
    if (patch === "reset" || !this.ready || !this.frame.visible) this.afresh = true;
    if (patch === "reset" || this.afresh) return;
    const index = this.patches.findLastIndex((other) => keyOf(other) === keyOf(patch));
    const earlier = this.patches[index];
    if (earlier?.op === "put" && patch.op === "append") earlier.row = appendText(earlier.row, patch.text);
    else if (earlier?.op === "append" && patch.op === "append") {
      const text = earlier.text + patch.text;
      earlier.text = patch.key.startsWith("#") ? text : text.slice(-LIVE_OUTPUT);
    } else if (earlier && patch.op === "put") this.patches[index] = { ...patch };
    else this.patches.push({ ...patch });
  }

  private schedule(gap: number): void {
    const at = this.lastUpdate + gap;
    if (this.due && this.due.at <= at) return;
    clearTimeout(this.due?.timer);
    this.due = { at, timer: setTimeout(() => this.update(), Math.max(0, at - performance.now())) };
  }

  private update(): void {
    clearTimeout(this.due?.timer);
    this.due = undefined;
    if (!this.ready || !this.frame.visible) return;
    const feed = this.services.feedOf(this.chat);
    const { mcp, active } = this.services;
    const others = this.services.chats.inReview().filter((chat) => chat !== this.chat);
    const state: Partial<State> = {
      ...stateOf(this.chat, feed, this.contextWindow),
      jobs: jobsOf(this.services.chats.all()),
      model: this.model,
      otherChanges: others.reduce((sum, { changes }) => sum + changes.summary().files.length, 0),
      failedServers: mcp.states().flatMap(({ name, status }) => (status === "failed" ? [name] : [])),
      active: active.mentionFor(this.chat),
    };
    for (const key of Object.keys(state) as (keyof State)[]) {
      const json = JSON.stringify(state[key]);
      if (this.sent.get(key) === json) delete state[key];
      this.sent.set(key, json);
    }
    const page = this.afresh ? feed.page() : undefined;
    const patches = page ? [] : this.patches;
    this.afresh = false;
    this.patches = [];
    if (!page && patches.length === 0 && Object.keys(state).length === 0) return;
    this.lastUpdate = performance.now();
    this.post({ type: "update", page, patches, state });
  }

  private async receive(actions: Actions, { name, args, id }: ToHost): Promise<void> {
    let value: unknown;
    try {
      // A page is cut from the rows as they are now, so the patches that led to them must arrive before it.
      if (name === "page") this.update();
      value = await Reflect.apply(actions[name], undefined, args);
    } catch (error) {
      showError(error);
    }
    if (id !== undefined) this.post({ type: "reply", id, value });
  }

  private post(message: ToPanel): void {
    if (this.ready) void this.frame.webview.postMessage(message);
    else this.early.push(message);
  }
}

function keyOf(patch: Patch): string {
  return patch.op === "put" ? patch.row.key : patch.key;
}

/** Nothing loads but the panel's own files and images given as data, so showing a reply can contact no one. */
function html(webview: vscode.Webview, root: vscode.Uri, planId: string): string {
  const base = `${webview.asWebviewUri(root)}/`;
  const nonce = randomUUID();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src ${webview.cspSource}; font-src ${webview.cspSource}; img-src data:; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Ask Agent</title>
<link rel="stylesheet" href="${base}main.css">
<script type="module" nonce="${nonce}" src="${base}main.js"></script>
</head>
<body data-plan="${planId}"></body>
</html>`;
}
