import type { ReadonlySignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { duration } from "../../util";
import type { CallDetail, Row, RowOf } from "../../view/protocol";
import { Fold, Icon, IconButton, LineCounts, Scroller, useNow } from "../controls";
import { ask, tell } from "../host";

type Call = RowOf<"call">;

const ICONS: Record<Call["callKind"], string> = {
  read: "file",
  edit: "edit",
  search: "search",
  command: "terminal",
  agent: "hubot",
  fetch: "globe",
  todos: "checklist",
  question: "question",
  plan: "tasklist",
  other: "tools",
};
const NAMES: Partial<typeof ICONS> = { todos: "To-dos", question: "Question", plan: "Plan" };
const STATES: Record<Exclude<Call["status"], "ok">, [icon: string, label: string]> = {
  running: ["loading", "Running"],
  error: ["error", "Failed"],
  denied: ["circle-slash", "Denied"],
  stopped: ["debug-stop", "Stopped"],
};
const DIFF_LINES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

export function isLookup(row: Row): boolean {
  return row.kind === "call" && (row.callKind === "read" || row.callKind === "search");
}

/** `children` are the rows of a Task's sub-agent. */
export function CallRow({ call, children }: { call: Call; children?: ComponentChildren }): VNode {
  const running = call.status === "running";
  const now = useNow(running);
  const ms = running ? Math.floor((now - call.started) / 1000) * 1000 : call.ms;
  const [icon, label] = call.status === "ok" ? [ICONS[call.callKind]] : STATES[call.status];
  // A waiting question is in its card, where its Markdown is drawn.
  const subject = running && call.callKind === "question" ? "" : call.subject;
  const heading = (
    <>
      <span class="name">{NAMES[call.callKind] ?? call.name.replace(/^mcp__(.+?)__/, "$1: ")}</span>{" "}
      <span class="subject" title={subject}>
        {subject}
      </span>{" "}
      {call.lines && <LineCounts {...call.lines} />}{" "}
      <span class="time">{call.status === "denied" || call.status === "stopped" ? label : ms > 0 && duration(ms)}</span>
    </>
  );
  const open = call.at && call.status === "ok" && (
    <IconButton icon="go-to-file" label="Open file" onClick={() => void openFile(call)} />
  );
  const detach = running && call.name === "Bash" && ms > 0 && (
    <IconButton icon="server-process" label="Continue in Background" onClick={() => tell("toBackground", call.key)} />
  );
  return (
    <Fold
      id={call.key}
      class={`call ${call.status}`}
      icon={<Icon name={icon} label={label} />}
      heading={heading}
      actions={open || detach}
    >
      {children ?? <Detail call={call} />}
    </Fold>
  );
}

/** A run of reads and searches as one row. */
export function Lookups({ rows }: { rows: ReadonlySignal<Row>[] }): VNode {
  const calls = rows.map((row) => row.value).filter((row) => row.kind === "call");
  const reads = calls.filter((call) => call.callKind === "read").length;
  const searches = calls.length - reads;
  const failed = calls.filter((call) => call.status !== "ok" && call.status !== "running").length;
  const running = calls.some((call) => call.status === "running");
  const counts = [
    reads > 0 && `${reads} ${reads === 1 ? "read" : "reads"}`,
    searches > 0 && `${searches} ${searches === 1 ? "search" : "searches"}`,
    failed > 0 && `${failed} failed`,
  ];
  const heading = (
    <>
      <span class="name">Explored</span> <span class="subject">{counts.filter(Boolean).join(", ")}</span>
    </>
  );
  const icon = running ? <Icon name="loading" label="Running" /> : <Icon name="search" />;
  return (
    <Fold id={`${calls[0]?.key} run`} class="call nest" icon={icon} heading={heading}>
      {calls.map((call) => (
        <CallRow key={call.key} call={call} />
      ))}
    </Fold>
  );
}

async function openFile(call: Call): Promise<void> {
  const detail = await ask("detail", call.key);
  tell("open", call.at?.path ?? "", detail?.line ?? call.at?.line);
}

export function Detail({ call }: { call: Call }): VNode | null {
  const [detail, setDetail] = useState<CallDetail>();
  useEffect(() => void ask("detail", call.key).then(setDetail), [call.key, call.status]);
  if (!detail) return null;
  const output = call.status === "running" ? call.text : detail.output;
  return (
    <div class="detail">
      {detail.input && (
        <Scroller class="input" label="Input">
          <pre>{detail.input}</pre>
        </Scroller>
      )}
      {detail.diff ? (
        <Diff diff={detail.diff} />
      ) : (
        <Scroller class={call.status === "running" ? "output live" : "output"} label="Output">
          <pre>{output || (detail.images.length === 0 && <span class="dim">No output</span>)}</pre>
        </Scroller>
      )}
      {detail.images.map(({ mediaType, data }, index) => (
        <img key={index} src={`data:${mediaType};base64,${data}`} alt={`Result of ${call.name}`} />
      ))}
    </div>
  );
}

function Diff({ diff }: { diff: string }): VNode {
  return (
    <Scroller class="diff" label="Diff">
      <pre>
        {diff
          .trimEnd()
          .split("\n")
          .map((line, index) => (
            <div key={index} class={DIFF_LINES[line.charAt(0)]}>
              {line || " "}
            </div>
          ))}
      </pre>
    </Scroller>
  );
}
