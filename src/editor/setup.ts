import * as vscode from "vscode";
import { createHooks } from "../agent/hooks";
import type { Backend } from "../backends/backend";
import { claudeCodeBackend } from "../backends/claude-code";
import { nativeBackend } from "../backends/native";
import type { ChatSetup } from "../chats/chat";
import type { Host } from "../ports";
import type { ToolSources } from "../tools";
import { editorFiles } from "./files";
import { editorLanguage } from "./language";
import { unattendedShell } from "./mcp";
import type { Models } from "./models";
import { registerRules } from "./rules";
import { chatSettings, setting } from "./settings";
import { editorShell } from "./shell";

/** What every chat in this window runs on. */
export function editorSetup(context: vscode.ExtensionContext, models: Models, sources: ToolSources): ChatSetup {
  const rules = registerRules(context);
  const files = editorFiles();
  const host: Host = {
    files,
    language: editorLanguage(files),
    shell: editorShell(context),
    trusted: () => vscode.workspace.isTrusted,
  };
  return {
    host,
    ...sources,
    settings: () => chatSettings(rules.stored()),
    backend: async () =>
      setting("provider") === "claude-code" ? claudeCode() : nativeBackend(await models.provider()),
    hooks: (chatId) =>
      createHooks({
        commands: setting("hooks"),
        trusted: host.trusted,
        shell: unattendedShell,
        cwd: host.files.roots()[0]?.path,
        chatId,
      }),
    remember: (added) => rules.add(added),
  };
}

function claudeCode(): Backend {
  const { env } = unattendedShell;
  return claudeCodeBackend({
    path: setting("claudeCode.path"),
    model: setting("model"),
    effort: setting("effort"),
    env,
  });
}
