import type { ChatEvent } from "../agent/events";
import type { RunSettings, Tool, Turn } from "../agent/turn";
import type { Backend } from "../backends/backend";
import type { HookCallbacks } from "../hooks/events";
import type { Mode, Rules } from "../permissions/policy";
import type { Workspace } from "../workspace/workspace";
import type { Decisions } from "./project-settings";
import type { SlashCommand } from "./slash";

export interface ChatSettings extends RunSettings {
  permissionMode: Mode;
  permissions: Rules;
  /** Commands, in Claude Code's format. A mistake in them is reported when their event comes. */
  hooks: unknown;
}

/** What a chat is made of. The runtime puts it together. */
export interface ChatSetup {
  workspace: Workspace;
  /** These two are asked again before every request. */
  settings(): ChatSettings;
  backend(): Promise<Backend>;
  /** The caller's own tools and those of MCP servers. */
  tools(): Promise<Tool[]>;
  /** The prompts of MCP servers. */
  prompts(): Promise<SlashCommand[]>;
  /** Stores the rules of an Always Allow. */
  remember(rules: string[]): Promise<void>;
  decisions: Decisions;
  callbacks?: HookCallbacks;
  /** Answers requests in place of `Chat.requests` and `Chat.answer`. */
  ask?: Turn["ask"];
  /** The texts, by URI, into which the user has altered a request's proposals. */
  altered?(requestId: string): Promise<Record<string, string>>;
}

/** Where a chat is kept. */
export interface ChatStorage {
  id: string;
  /** The chat's own folder, for snapshots and command output. */
  folder: string;
  events: ChatEvent[];
  title?: string;
  /** Nothing of it outlasts the chat, so there is no undo, and commands are spared its comparisons. */
  temporary?: boolean;
  /** Makes the folder, and makes it this program's, before there is a message. */
  reserve?(): void;
  /** Writes the events that are not yet stored, or throws. */
  save(): void;
  close(): void;
}
