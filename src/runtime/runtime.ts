import type { Tool } from "../agent/turn";
import { Chat } from "../chats/chat";
import type { Decisions } from "../chats/project-settings";
import type { ChatSetup } from "../chats/setup";
import type { SlashCommand } from "../chats/slash";
import { type ChatStore, temporaryStorage } from "../chats/store";
import { fileUri, locate } from "../files/paths";
import { absoluteRule } from "../permissions/paths";
import { logged } from "../util";
import type { Workspace } from "../workspace/workspace";
import type { Settings } from "./settings";

/** The rules that Always Allow has added. */
export interface StoredRules {
  list(): string[];
  add(rules: string[]): Promise<void>;
}

/** What all the chats of a front share. */
export interface RuntimeOptions {
  /** Without it nothing is stored, and nothing can be undone. */
  store?: ChatStore;
  /** By default they last as long as the runtime. */
  rules?: StoredRules;
  /** The fingerprints of the projects' settings that the user has approved. They last as long as `rules` do. */
  approvals?: StoredRules;
  /** The caller's own tools. */
  tools?(): Tool[];
  mcp?: { tools(): Promise<Tool[]>; prompts(): Promise<SlashCommand[]> };
}

export interface OpenOptions extends Pick<ChatSetup, "workspace" | "backend" | "callbacks" | "ask" | "altered"> {
  settings(): Settings;
  /** The id of the stored chat to go on with. */
  resume?: string;
}

/** The one place where a chat is put together. The editor, the library, the terminal and the tests are its clients. */
export class Runtime {
  private readonly chats = new Set<Chat>();
  private readonly rules: StoredRules;
  private readonly decisions: Decisions;

  constructor(private readonly options: RuntimeOptions = {}) {
    const { rules = inMemory(), approvals = inMemory() } = options;
    this.rules = rules;
    this.decisions = {
      isApproved: (fingerprint) => approvals.list().includes(`approved ${fingerprint}`),
      approve: (fingerprint) => approvals.add([`approved ${fingerprint}`]),
      refused: new Set(),
    };
  }

  open({ settings, resume, ...own }: OpenOptions): Chat {
    const { store, tools, mcp } = this.options;
    if (resume !== undefined && !store) throw new TypeError("A chat can be resumed only where chats are stored.");
    const storage = resume === undefined ? store?.create() : store?.open(resume);
    const deny: string[] = [];
    const guarded = store?.top && guardStorage(own.workspace, store.top).then((rules) => deny.push(...rules));
    const setup: ChatSetup = {
      ...own,
      async backend() {
        await guarded;
        return own.backend();
      },
      settings: () => withRules(settings(), this.rules.list(), deny),
      tools: async () => [...(tools?.() ?? []), ...((await mcp?.tools()) ?? [])],
      prompts: async () => (await mcp?.prompts()) ?? [],
      decisions: this.decisions,
      remember: (rules) => this.rules.add(rules),
    };
    const chat = new Chat(setup, storage ?? temporaryStorage());
    this.chats.add(chat);
    chat.closed.on(() => this.chats.delete(chat));
    return chat;
  }

  /** Closes every chat. Workspaces and servers are closed by whoever made them. */
  async close(): Promise<void> {
    await Promise.all([...this.chats].map((chat) => chat.close()));
  }
}

/**
 * What is stored may lie in the workspace, as it does when that is the home folder. It holds other projects' chats and
 * the agent's own permissions, so undo must not take it back. Gives the rules that keep the agent out.
 */
async function guardStorage(workspace: Workspace, top: string): Promise<string[]> {
  workspace.addStore(top);
  const place = await locate(workspace.files, fileUri(top)).catch(logged(workspace.log, `${top} cannot be found`));
  return (place?.relative && absoluteRule("Read", place)) || [];
}

function inMemory(): StoredRules {
  const added: string[] = [];
  return { list: () => added, add: async (items) => void added.push(...items) };
}

function withRules(settings: Settings, allowed: string[], denied: string[]): Settings {
  const { allow, ask, deny } = settings.permissions;
  return { ...settings, permissions: { allow: [...allow, ...allowed], ask, deny: [...deny, ...denied] } };
}
