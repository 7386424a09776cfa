import type * as vscode from "vscode";
import type { Models } from "./models";
import type { OpenChats } from "./open-chats";
import { contextKey } from "./review/tabs";

/** Ticks the walkthrough's steps when they have been done. A command would tick its step even if it was cancelled. */
export function registerWalkthrough(context: vscode.ExtensionContext, chats: OpenChats, models: Models): void {
  const hasModel = contextKey("askAgent.hasModel");
  const hasAsked = contextKey("askAgent.hasAsked");
  const hasActed = contextKey("askAgent.hasActed");
  const checkModel = async (): Promise<void> => hasModel(!(await models.status()).missing);
  context.subscriptions.push(
    models.changed.on(checkModel),
    chats.each(({ transcript }) =>
      transcript.updates.on((event) => {
        if (event.type === "assistant") hasAsked(true);
        if (event.type === "tool_use" && (event.kind === "edit" || event.kind === "command")) hasActed(true);
      }),
    ),
  );
  void checkModel();
}
