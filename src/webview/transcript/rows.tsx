import type { Signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { EndReason, Fix } from "../../agent/events";
import { duration } from "../../util";
import type { Row, RowOf } from "../../view/protocol";
import { Button, CopyButton, Fold, Icon } from "../controls";
import { money, spendDetail, spendLine } from "../format";
import { tell } from "../host";
import { Markdown } from "../markdown/markdown";
import { lastRow, listOf, loadEarlier, state } from "../store";
import { CallRow, Detail, isLookup, Lookups } from "./call";
import { AnswerRow, UserRow } from "./user";

/** One row, or a run of reads and searches that shows as one. */
export type Group = [Signal<Row>, ...Signal<Row>[]];

const FIXES: Record<Exclude<Fix, "retry">, string> = {
  set_key: "Set API Key",
  select_model: "Select Model",
  open_settings: "Open Settings",
  new_chat: "New Chat",
};

export const ENDINGS: Record<EndReason, { text?: string; again?: string }> = {
  done: {},
  error: {},
  stopped: { text: "Stopped.", again: "Retry" },
  refusal: { text: "The model declined to answer." },
  max_tokens: { text: "The reply reached the model's output limit.", again: "Continue" },
  max_turns: { text: "Paused at the limit of steps for one message.", again: "Continue" },
  max_cost: { text: "Paused at the cost limit.", again: "Continue" },
  repeating: { text: "Stopped, because the agent kept repeating a call.", again: "Continue" },
};

export function groupRows(rows: Signal<Row>[]): Group[] {
  const groups: Group[] = [];
  for (const row of rows) {
    const last = groups.at(-1);
    if (last && isLookup(row.peek()) && isLookup(last[0].peek())) last.push(row);
    else groups.push([row]);
  }
  return groups;
}

export function GroupView({ group }: { group: Group }): VNode {
  return group.length > 1 ? <Lookups rows={group} /> : <RowView source={group[0]} />;
}

function RowView({ source }: { source: Signal<Row> }): VNode | null {
  const row = source.value;
  switch (row.kind) {
    case "user":
      return <UserRow row={row} />;
    case "answer":
      return <AnswerRow row={row} />;
    case "denial":
      return (
        <article class="user" aria-label="Your reason for denying">
          <p>{row.text}</p>
        </article>
      );
    case "text":
      return (
        <article class="reply" aria-label="Agent" aria-busy={row.streaming}>
          <Markdown text={row.text} streaming={row.streaming} />
          {!row.streaming && (
            <div class="hover-actions">
              <CopyButton text={row.text} label="Copy as Markdown" />
            </div>
          )}
        </article>
      );
    case "thinking":
      return <Thinking row={row} />;
    case "call":
      return <CallRow call={row}>{row.callKind === "agent" ? <SubAgent call={row} /> : undefined}</CallRow>;
    case "notice":
      return (
        <p class="notice">
          <Icon name="info" /> <span>{row.text}</span>
        </p>
      );
    case "copies":
      return (
        <p class="notice">
          <Icon name="info" /> <span>{row.text}</span>
          <Button look="link" onClick={() => tell("compare", row.eventId)}>
            Compare
          </Button>
        </p>
      );
    case "compaction":
      return (
        <Fold id={row.key} class="aside" icon={<Icon name="fold" />} heading="The chat so far was summarised">
          <Markdown text={row.text} />
        </Fold>
      );
    case "error":
      return <Failure row={row} />;
    case "result":
      return row.agent ? null : <Ending row={row} latest={lastRow.value === source && !state.running.value} />;
  }
}

function Thinking({ row }: { row: Row & { streaming: boolean } }): VNode {
  const latest = (row.streaming ? row.text.slice(-300) : row.text.slice(0, 300)).trim().split("\n");
  const heading = (
    <>
      <span class="name">Thinking</span>{" "}
      <span class="subject">{(row.streaming ? latest.at(-1) : latest[0])?.replaceAll("**", "")}</span>
    </>
  );
  return (
    <Fold id={row.key} class="aside" icon={<Icon name={row.streaming ? "loading" : "lightbulb"} />} heading={heading}>
      <Markdown text={row.text} streaming={row.streaming} />
    </Fold>
  );
}

function SubAgent({ call }: { call: RowOf<"call"> }): VNode {
  const list = listOf(call.key).value;
  useEffect(() => {
    if (!list) void loadEarlier(call.key);
  }, [list, call.key]);
  return (
    // biome-ignore lint/a11y/useSemanticElements: a fieldset is for form controls
    <div class="sub-agent" role="group" aria-label="Sub-agent">
      {list?.more && (
        <Button look="link" onClick={() => void loadEarlier(call.key)}>
          Show earlier steps
        </Button>
      )}
      {groupRows(list?.rows ?? []).map((group) => (
        <GroupView key={group[0].peek().key} group={group} />
      ))}
      {call.status !== "ok" && call.status !== "running" && <Detail call={call} />}
    </div>
  );
}

function Failure({ row }: { row: RowOf<"error"> }): VNode {
  const { fix } = row;
  const recent = listOf(undefined).value?.rows.slice(-2) ?? [];
  const latest = !state.running.value && recent.some((other) => other.peek() === row);
  return (
    <div class="card failure">
      <p class="notice">
        <Icon name="error" label="Error" /> <span>{row.text}</span>
      </p>
      {latest && (
        <div class="buttons">
          {fix !== "retry" && (
            <Button look="primary" onClick={() => tell("press", fix)}>
              {FIXES[fix]}
            </Button>
          )}
          <Button look={fix === "retry" ? "primary" : "secondary"} onClick={() => tell("retry")}>
            Retry
          </Button>
          <Button look="link" onClick={() => tell("press", "show_log")}>
            Show Log
          </Button>
        </div>
      )}
    </div>
  );
}

function Ending({ row, latest }: { row: RowOf<"result">; latest: boolean }): VNode {
  const { text, again } = ENDINGS[row.reason];
  const over = latest && row.reason === "max_cost" && state.overLimit.value;
  const used = Object.values(row.usage).some(Boolean);
  return (
    <div class="ending">
      {over && (
        <p class="buttons">
          <span>
            This chat has cost {money(over.spent)}, and your limit is {money(over.limit)}.
          </span>{" "}
          <Button
            title="Raises askAgent.maxCostUsd for all chats, and goes on"
            onClick={() => tell("press", "raise_limit")}
          >
            Raise to {money(over.raised)}
          </Button>
        </p>
      )}
      {text && !over && (
        <p class="buttons">
          <span>{text}</span> {again && latest && <Button onClick={() => tell("retry")}>{again}</Button>}
        </p>
      )}
      {used && (
        <p class="figures" title={spendDetail(row)}>
          {[row.models?.join(", "), spendLine(row), duration(row.ms).replaceAll(" ", "\u00a0")]
            .filter(Boolean)
            .join(" · ")}
        </p>
      )}
    </div>
  );
}
