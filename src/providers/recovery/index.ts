import { randomUUID } from "node:crypto";
import type { Block, ToolCall, ToolSpec } from "../../agent/events";
import { parseLoosely } from "../../agent/loose-json";
import { findTool, fitArguments } from "../../agent/near-misses";
import type { Reply } from "../../agent/provider";
import { clip, isRecord, parseJson } from "../../util";
import type { DraftBlock, DraftCall, PartialReply } from "../wire";
import { splitThinking } from "./tags";
import { callsInText, endsInCall, withoutEchoes } from "./text-calls";

const CALL_IN_THINKING = "Your last call was inside your thinking, so it did not run. Make it again, outside.";
/** Kimi's models number their calls as in `functions.Read:0`, and lose track of those that go back otherwise. */
const USABLE_ID = /^([\w.:-]{1,40}|functions\.[\w-]{1,64}:\d+)$/;

/** Makes a reply of what a model sent. With `loose`, its text is searched for thinking and for calls. */
export function recover({ content, stop, detail }: PartialReply, tools: ToolSpec[], loose: boolean): Reply {
  const finished = stop === "done";
  const blocks = (loose ? fromText(content, finished ? tools : []) : content).flatMap((block): Block[] => {
    if (block.type === "tool_call") return [callOf(block, tools, finished)];
    return block.text.trim() || block.opaque ? [block] : [];
  });
  const thought = loose && finished && blocks.every(({ type }) => type === "thinking") ? blocks.at(-1) : undefined;
  if (thought?.type === "thinking" && endsInCall(thought.text, tools)) {
    return { content: blocks, stop: "discarded", detail: CALL_IN_THINKING };
  }
  return { content: blocks, stop, detail };
}

function fromText(content: DraftBlock[], tools: ToolSpec[]): DraftBlock[] {
  const called = content.some((block) => block.type === "tool_call");
  const last = content.findLast((block) => block.type === "text");
  return content.flatMap((block): DraftBlock[] => {
    if (block.type !== "text") return [block];
    const { thinking, text } = splitThinking(block.text);
    const found = !called && block === last ? callsInText(text, tools) : undefined;
    return [
      { type: "thinking", text: thinking },
      { ...block, text: called ? withoutEchoes(text) : (found?.before ?? text) },
      ...(found?.calls ?? []),
    ];
  });
}

function callOf(draft: DraftCall, tools: ToolSpec[], finished: boolean): ToolCall {
  const tool = findTool(draft.name, tools);
  const call: ToolCall = {
    type: "tool_call",
    // Nine letters and digits suit the strictest service.
    id: draft.id && USABLE_ID.test(draft.id) ? draft.id : randomUUID().slice(-9),
    // Even a call that cannot run goes back with every later request, so its name must be legal.
    name: tool?.name ?? (draft.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed"),
    input: {},
    ...(draft.opaque ? { opaque: draft.opaque } : {}),
  };
  const parsed = finished ? parseLoosely(draft.json.trim() || "{}") : parseJson(draft.json);
  // Some models encode their arguments twice.
  const input = typeof parsed === "string" ? parseJson(parsed) : parsed;
  if (isRecord(input)) return { ...call, input: tool ? fitArguments(input, tool.schema) : input };
  return { ...call, invalid: `The arguments are cut off or are not a JSON object: ${clip(draft.json, 300)}` };
}
