import { type Block, type ToolSpec, textPart } from "../../agent/events";
import { endOfValue, parseLoosely } from "../../agent/loose-json";
import { findTool } from "../../agent/near-misses";
import type { Message, ModelRequest } from "../../agent/provider";
import { isRecord } from "../../util";
import { type DraftCall, resultText } from "../wire";

const TAGS = /^[ \t]*(<tool_call>|<function=|\[TOOL_CALLS\]|<\|python_tag\|>)/m;
/** What may stand around and between calls. */
const WRAPPING = /(\s|<\/?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|```(json|xml|tool_call)?)*/y;
const INTRODUCES_EXAMPLE = /example|e\.g\.|for instance|such as|like (this|so)|would|could|format|syntax/i;

/**
 * The calls that a model wrote as text, and the words before them. Plain JSON counts only as the whole reply. A tagged
 * call may follow some words, unless they or a code fence make it an example. Nothing may follow.
 */
export function callsInText(text: string, tools: ToolSpec[]): { before: string; calls: DraftCall[] } | undefined {
  const whole = parseCalls(text, tools);
  if (whole) return { before: "", calls: whole };
  const start = TAGS.exec(text)?.index;
  if (!start) return undefined;
  const before = text.slice(0, start).trimEnd();
  const lastLine = before.slice(before.lastIndexOf("\n") + 1);
  const calls = inFence(before) || INTRODUCES_EXAMPLE.test(lastLine) ? undefined : parseCalls(text.slice(start), tools);
  return calls && { before, calls };
}

/** Whether a model's thinking ends in a call, which no server looks for there. */
export function endsInCall(thinking: string, tools: ToolSpec[]): boolean {
  const closed = /(<\/(tool_call|function)>|<\|tool_calls?(_section)?_end\|>)\s*$/.test(thinking.slice(-100));
  const lastLine = thinking.trimEnd().split("\n").at(-1) ?? "";
  return closed || [thinking, lastLine].some((text) => callsInText(text, tools));
}

/** Some servers parse a call and leave it in the text too. */
export function withoutEchoes(text: string): string {
  const [first = "", ...rest] = text.split("<tool_call>");
  if (inFence(first) || first.endsWith("`")) return text;
  const kept = first + rest.map((piece) => piece.split("</tool_call>").slice(1).join("")).join("");
  return kept.replaceAll("</tool_call>", "");
}

function inFence(text: string): boolean {
  return (text.match(/^[ \t]*(```|~~~)/gm)?.length ?? 0) % 2 === 1;
}

/** Gives nothing unless the whole text is calls of known tools. */
function parseCalls(text: string, tools: ToolSpec[]): DraftCall[] | undefined {
  const calls: DraftCall[] = [];
  for (let at = 0; ; ) {
    WRAPPING.lastIndex = at;
    at += WRAPPING.exec(text)?.[0].length ?? 0;
    if (at === text.length) return calls.length > 0 ? calls : undefined;
    const found = jsonCalls(text, at) ?? xmlCall(text, at) ?? pairsCall(text, at);
    if (!found?.calls.every((call) => findTool(call.name, tools))) return undefined;
    calls.push(...found.calls);
    at = found.end;
  }
}

type Found = { calls: DraftCall[]; end: number } | undefined;

function jsonCalls(text: string, start: number): Found {
  const end = /[[{]/.test(text[start] ?? "") ? endOfValue(text, start) : -1;
  if (end < 0) return undefined;
  const calls: DraftCall[] = [];
  for (const item of [parseLoosely(text.slice(start, end))].flat()) {
    const call = isRecord(item) && isRecord(item.function) ? item.function : item;
    // With a description, this is a tool's definition and not a call of it.
    if (!isRecord(call) || typeof call.name !== "string" || "description" in call) return undefined;
    const input = call.arguments ?? call.parameters ?? call.input;
    if (input === undefined) return undefined;
    calls.push({ type: "tool_call", name: call.name, json: typeof input === "string" ? input : JSON.stringify(input) });
  }
  return { calls, end };
}

/** `<function=Read><parameter=file_path>a</parameter></function>`, or JSON in place of the parameters. */
function xmlCall(text: string, start: number): Found {
  const [open, close] = [text.indexOf(">", start), text.indexOf("</function>", start)];
  if (!text.startsWith("<function=", start) || close < open) return undefined;
  const [inline = "", ...parameters] = text.slice(open + 1, close).split("<parameter=");
  const entries = parameters.map((piece) => /^([\w-]+)>\n?(.*?)\n?<\/parameter>$/s.exec(piece.trimEnd())?.slice(1));
  if (open < 0 || !entries.every((entry) => entry !== undefined)) return undefined;
  const json = inline.trim() || JSON.stringify(Object.fromEntries(entries));
  const name = text.slice(start + "<function=".length, open);
  return { calls: [{ type: "tool_call", name, json }], end: close + "</function>".length };
}

/** GLM's form: `<tool_call>Read<arg_key>file_path</arg_key><arg_value>a</arg_value></tool_call>`. */
function pairsCall(text: string, start: number): Found {
  const end = text.indexOf("</tool_call>", start);
  const [name = "", ...pairs] = text.slice(start, end).split("<arg_key>");
  const entries = pairs.map((piece) =>
    /^([\w-]+)<\/arg_key>\s*<arg_value>(.*)<\/arg_value>$/s.exec(piece.trimEnd())?.slice(1),
  );
  if (end < 0 || !entries.every((entry) => entry !== undefined)) return undefined;
  return { calls: [{ type: "tool_call", name: name.trim(), json: JSON.stringify(Object.fromEntries(entries)) }], end };
}

/** The same request for a model whose server takes no tools: they, their calls and their results become text. */
export function toolsAsText(request: ModelRequest): ModelRequest {
  const list = request.tools.map(({ name, description, schema }) => {
    const required: unknown[] = Array.isArray(schema.required) ? schema.required : [];
    const names = Object.keys(schema.properties ?? {}).map((key) => (required.includes(key) ? key : `${key}?`));
    return `- ${name}(${names.join(", ")}): ${description}`;
  });
  const how = `To use a tool, end your reply with ${tagged("NAME", { argument: "value" })} on a line of its own.`;
  const system = list.length > 0 ? [request.system, "", "Tools:", ...list, how].join("\n") : request.system;
  return { ...request, system, tools: [], messages: request.messages.map(messageAsText) };
}

function messageAsText(message: Message): Message {
  if (message.role === "assistant") {
    const asText = (block: Block): Block =>
      block.type === "tool_call" ? textPart(tagged(block.name, block.input)) : block;
    return { role: "assistant", content: message.content.map(asText) };
  }
  const content = message.content.flatMap((part) => {
    if (part.type !== "tool_result") return [part];
    const images = part.content.filter(({ type }) => type === "image");
    return [textPart(`<tool_response>\n${resultText(part)}\n</tool_response>`), ...images];
  });
  return { role: "user", content };
}

function tagged(name: string, input: object): string {
  return `<tool_call>${JSON.stringify({ name, arguments: input })}</tool_call>`;
}
