import * as vscode from "vscode";
import type { Provider } from "../../agent/provider";
import type { ModelView, Offer } from "../../protocol";
import { nameOf } from "../../providers/errors";
import { effortOf } from "../../providers/wire";
import { type Emitter, messageOf } from "../../util";
import { showError } from "../log";
import { setting } from "../settings";
import { ModelChoice, NEVER } from "./choice";
import { type Action, findOffers } from "./offers";
import { pullModel, selectEffort, selectModel, setApiKey } from "./pickers";

export interface Models {
  provider(): Promise<Provider>;
  /** Never waits for a server: `changed` fires when more is known. */
  status(): Promise<ModelView>;
  offers(): Promise<Offer[]>;
  takeOffer(id: string): Promise<void>;
  /** Loads the SDK and asks about the model, so that the first message need not. */
  warm(): void;
  changed: Emitter;
}

const COMMANDS = { selectModel, setApiKey, selectEffort, pullModel };

export function registerModels(context: vscode.ExtensionContext): Models {
  const choice = new ModelChoice(context);
  let actions: Action[] = [];
  for (const [name, run] of Object.entries(COMMANDS)) {
    context.subscriptions.push(vscode.commands.registerCommand(`askAgent.${name}`, () => run(choice).catch(showError)));
  }

  function warm(): void {
    if (setting("provider") === "claude-code") return;
    const learn = async (): Promise<void> => {
      const current = await choice.current();
      if (!current.config.model || current.warmed) return;
      current.warmed = true;
      current.facts = await current.provider.info(NEVER);
      choice.changed.fire();
    };
    // The status, or the first message, says what is wrong.
    learn().catch(() => {});
  }

  async function status(): Promise<ModelView> {
    if (setting("provider") === "claude-code") {
      return { provider: "Claude Code", model: setting("model") || "Claude Code", why: "your choice" };
    }
    try {
      const { config, facts } = await choice.current();
      const provider = nameOf(config);
      return {
        provider,
        model: config.model,
        why: config.why,
        effort: facts?.efforts.length ? (effortOf(config, facts) ?? "auto") : undefined,
        missing: config.model ? undefined : `Choose which model of ${provider} to use.`,
      };
    } catch (error) {
      return { provider: "", model: "", why: "", missing: messageOf(error) };
    }
  }

  return {
    provider: async () => (await choice.current()).provider,
    status,
    warm,
    changed: choice.changed,
    async offers() {
      actions = await findOffers(choice);
      return actions.map(({ id, label, detail }) => ({ id, label, detail }));
    },
    async takeOffer(id) {
      const action = actions.find((offered) => offered.id === id);
      await action?.take().catch(showError);
    },
  };
}
