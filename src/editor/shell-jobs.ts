import * as vscode from "vscode";
import { visible } from "../permissions/visible";
import { plainLabel } from "./log";
import type { OpenChats } from "./open-chats";

/** The command that lists the running jobs of every open chat, and stops the one that is picked. */
export function registerJobs(context: vscode.ExtensionContext, chats: OpenChats): void {
  const stopJob = async (): Promise<void> => {
    const items = chats.all().flatMap(({ jobs, title }) =>
      jobs
        .list()
        .filter((job) => job.running)
        .map(({ id, command, startedAt }) => ({
          label: plainLabel(visible(command)),
          description: `${id}, since ${new Date(startedAt).toLocaleTimeString()}`,
          detail: visible(title),
          stop: () => jobs.stop(id),
        })),
    );
    if (items.length === 0) void vscode.window.showInformationMessage("No background job is running.");
    else await (await vscode.window.showQuickPick(items, { placeHolder: "Pick a job to stop it" }))?.stop();
  };
  context.subscriptions.push(vscode.commands.registerCommand("askAgent.stopJob", stopJob));
}
