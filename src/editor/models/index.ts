import * as vscode from "vscode";
import type { Backend } from "../../backends/backend";
import { ChatGptAccounts } from "../../providers/chatgpt/accounts";
import { effortOf, type Facts } from "../../providers/wire";
import { type Emitter, logged, messageOf } from "../../util";
import type { ModelView, Offer } from "../../view/protocol";
import type { Workspace } from "../../workspace/workspace";
import { log, showError } from "../log";
import type { EditorSettings } from "../settings";
import { ModelChoice, NEVER } from "./choice";
import { type Action, findOffers } from "./offers";
import { pullModel, selectEffort, selectModel, setApiKey } from "./pickers";

export interface Models {
  backend(): Promise<Backend>;
  /** Never waits for a server: `changed` fires when more is known. */
  status(): Promise<ModelView>;
  offers(): Promise<Offer[]>;
  takeOffer(id: string): Promise<void>;
  /** Loads the SDK and asks about the model, so that the first message need not. */
  warm(): void;
  changed: Emitter;
}

const COMMANDS = { selectModel, setApiKey, selectEffort, pullModel };

export function registerModels(
  context: vscode.ExtensionContext,
  settings: EditorSettings,
  workspace: Workspace,
): Models {
  const chatGpt = new ChatGptAccounts(context.secrets, workspace.neighbours, process.env);
  const choice = new ModelChoice(context, settings, chatGpt);
  let actions: Action[] = [];
  for (const [name, run] of Object.entries(COMMANDS)) {
    context.subscriptions.push(vscode.commands.registerCommand(`askAgent.${name}`, () => run(choice).catch(showError)));
  }

  const known = new WeakMap<Backend, Facts | undefined>();
  /** Why the models of a server cannot be listed. */
  const failures = new WeakMap<Backend, string | undefined>();

  function warm(): void {
    const learn = async (): Promise<void> => {
      const backend = await choice.chosen();
      if (!backend.provider?.model || known.has(backend)) return;
      known.set(backend, undefined);
      known.set(backend, await backend.provider.info(NEVER));
      choice.changed.fire();
    };
    // The status, or the first message, says what is wrong.
    learn().catch(logged(log, "Asking about the model"));
  }

  /** Where no model is chosen, that may be because the server is not there. */
  async function checkServer(): Promise<void> {
    const backend = await choice.chosen().catch(() => undefined);
    if (!backend?.provider || backend.provider.model) return;
    const failure = await backend.provider.models(NEVER).then(() => undefined, messageOf);
    if (failure === failures.get(backend)) return;
    failures.set(backend, failure);
    choice.changed.fire();
  }

  async function status(): Promise<ModelView> {
    try {
      const backend = await choice.chosen();
      const { label, provider } = backend;
      const facts = known.get(backend);
      return {
        ...label,
        mistake: choice.mistake,
        effort: provider && facts?.efforts.length ? (effortOf(provider.config, facts) ?? "auto") : undefined,
        missing: label.model ? undefined : (failures.get(backend) ?? `Choose which model of ${label.provider} to use.`),
      };
    } catch (error) {
      return { provider: "", model: "", why: "", missing: messageOf(error), mistake: choice.mistake };
    }
  }

  return {
    backend: () => choice.current(),
    status,
    warm,
    changed: choice.changed,
    async offers() {
      void checkServer();
      actions = await findOffers(choice);
      return actions.map(({ id, label, detail }) => ({ id, label, detail }));
    },
    async takeOffer(id) {
      const action = actions.find((offered) => offered.id === id);
      await action?.take().catch(showError);
    },
  };
}
