import type { VNode } from "preact";
import type { Mode } from "../../permissions/policy";
import { Icon } from "../controls";
import { dollars, spendDetail, spendLine, tokens } from "../format";
import { ask, tell } from "../host";
import { state } from "../store";

const MODE_NAMES: Record<Mode, [name: string, meaning: string]> = {
  default: ["Ask first", "Asks before edits and commands"],
  acceptEdits: ["Accept edits", "Edits freely, asks before commands"],
  auto: ["Auto", "Edits freely, runs commands in the sandbox"],
  plan: ["Plan", "Changes nothing until you approve a plan"],
  dontAsk: ["Rules only", "Runs what your rules allow, denies the rest"],
  bypassPermissions: ["Bypass", "Asks nothing; only deny rules stop it"],
};

export function ModePicker(): VNode {
  const mode = state.mode.value;
  const choose = async (select: HTMLSelectElement): Promise<void> => {
    select.value = (await ask("setMode", select.value as Mode)) ?? state.mode.value;
  };
  return (
    <select
      class={`picker ${mode}`}
      aria-label="Mode"
      title={MODE_NAMES[mode][1]}
      value={mode}
      onChange={(event) => void choose(event.currentTarget)}
    >
      {Object.entries(MODE_NAMES).map(([value, [name, meaning]]) => (
        <option key={value} value={value} data-meaning={meaning}>
          {name}
        </option>
      ))}
    </select>
  );
}

export function ModelPicker(): VNode | null {
  const model = state.model.value;
  if (!model) return null;
  const effort = `Effort: ${model.effort}`;
  return (
    <>
      <button type="button" class="picker model" title="Select Model" onClick={() => tell("press", "select_model")}>
        <span title={model.model}>{model.model.split("/").at(-1) || "Select Model"}</span>
      </button>
      {model.effort && (
        <button
          type="button"
          class="picker"
          aria-label={effort}
          title={effort}
          onClick={() => tell("press", "select_effort")}
        >
          {model.effort === "auto" ? <Icon name="dashboard" /> : model.effort}
        </button>
      )}
    </>
  );
}

export function StatusLine(): VNode {
  const model = state.model.value;
  const spend = state.chatSpend.value;
  return (
    <section class="status line" aria-label="Model and cost">
      <span class="name spacer" title={model?.provider && `${model.provider}: ${model.why}`}>
        {model?.provider}
      </span>
      {spend && <span title={`This chat: ${spendLine(spend)}\n${spendDetail(spend)}`}>{dollars(spend.cost)}</span>}
      <ContextMeter />
    </section>
  );
}

function ContextMeter(): VNode | null {
  if (!state.context.value) return null;
  const { used, window } = state.context.value;
  const percent = Math.min(100, Math.round((100 * used) / window));
  const label = `Context: ${percent}%, ${tokens(used)} of ${tokens(window)} tokens`;
  const canCompact = state.canCompact.value && !state.running.value;
  return (
    <button
      type="button"
      class={percent >= 75 ? "picker meter full" : "picker meter"}
      aria-label={label}
      title={canCompact ? `${label}. Click to summarise the chat.` : label}
      aria-disabled={!canCompact}
      onClick={() => canCompact && tell("send", { text: "/compact", mentions: [] })}
    >
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6" />
        <circle cx="8" cy="8" r="6" pathLength={100} stroke-dasharray={`${percent} 100`} />
      </svg>
      {percent}%
    </button>
  );
}
