import { randomUUID } from "node:crypto";
import type { Format, Json, Script, SentMessage } from "./format";
import { addText, checkCalls, each, halves, namedEvent, need, onlyKeys, turn, whole } from "./format";

function readContent(into: SentMessage, content: Json, types: string[]): string {
  if (typeof content === "string") return content;
  for (const part of content ?? []) need(types.includes(part.type), `Invalid content type: ${part.type}`);
  into.images += (content ?? []).filter((part) => part.type.includes("image")).length;
  return (content ?? []).flatMap((part) => part.text ?? []).join("\n");
}

function readArguments(json: string): Json {
  try {
    return JSON.parse(json);
  } catch {
    return need(false, `Function arguments are not valid JSON: ${json}`);
  }
}

const promptTokens = ({ usage }: Script) => usage.input + usage.cacheRead + usage.cacheWrite;
const promptDetails = ({ usage }: Script) => ({ cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite });
const error = (status: number, message: string) => ({
  error: { message, type: status >= 500 ? "server_error" : "invalid_request_error", param: null, code: null },
});

export const chat: Format = {
  read(body) {
    need(body.tools?.length !== 0, "Invalid 'tools': empty array");
    const system: string[] = [];
    const messages: SentMessage[] = [];
    for (const message of body.messages) {
      onlyKeys(message, "role content tool_calls tool_call_id reasoning reasoning_content reasoning_details");
      if (message.role === "system") {
        system.push(message.content);
        continue;
      }
      const into = turn(messages, message.role === "assistant" ? "assistant" : "user");
      const text = readContent(into, message.content, message.role === "user" ? ["text", "image_url"] : ["text"]);
      if (message.role === "tool") {
        need(!into.text, "A message with role 'tool' must follow the message with its 'tool_calls'");
        into.results.push({ id: message.tool_call_id, text, isError: text.startsWith("Error: ") });
        continue;
      }
      need(text || into.images || message.tool_calls, "A message needs 'content' or 'tool_calls'");
      need(message.tool_calls?.length !== 0, "Invalid 'tool_calls': empty array");
      addText(into, text);
      into.thinking += message.reasoning_content ?? "";
      for (const { id, function: call } of message.tool_calls ?? []) {
        into.calls.push({ id, name: call.name, input: readArguments(call.arguments) });
      }
    }
    const tools = (body.tools ?? []).map((tool) => tool.function.name);
    checkCalls({ system: "", tools, messages }, /^\S+$/);
    return { system: system.join("\n"), tools, messages };
  },

  write(script, body) {
    const head = { id: `chatcmpl-${randomUUID()}`, object: "chat.completion.chunk", model: body.model };
    const delta = (delta: object, finish_reason: Json = null) => ({
      ...head,
      choices: [{ index: 0, delta, finish_reason }],
    });
    const content = [
      delta({ role: "assistant", content: "" }),
      ...each(script.thinking, (reasoning_content) => delta({ reasoning_content })),
      ...each(script.text, (content) => delta({ content })),
      ...script.calls.flatMap(({ id, name, json }, index) => [
        delta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
        ...halves(json).map((half) => delta({ tool_calls: [{ index, function: { arguments: half } }] })),
      ]),
    ];
    const stops = { max_tokens: "length", context_full: "length", refusal: "content_filter" };
    const usage = {
      prompt_tokens: promptTokens(script),
      completion_tokens: script.usage.output,
      prompt_tokens_details: promptDetails(script),
    };
    const end = [
      delta({}, stops[script.stop ?? ""] ?? (script.calls.length > 0 ? "tool_calls" : "stop")),
      ...(body.stream_options?.include_usage ? [{ ...head, choices: [], usage }] : []),
      "data: [DONE]\n\n",
    ];
    return { content, end };
  },

  frame: (chunk) => `data: ${JSON.stringify(chunk)}\n\n`,
  error,
  tooLong: (tokens, limit) =>
    `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens.`,
};

export const responses: Format = {
  read(body) {
    const functions = (body.tools ?? []).flatMap((tool) => tool.tools ?? tool);
    for (const tool of functions) need("strict" in tool, `tools.${tool.name}: 'strict' is required`);
    const messages: SentMessage[] = [];
    for (const [index, item] of body.input.entries()) {
      const into = turn(messages, item.role === "user" || item.type === "function_call_output" ? "user" : "assistant");
      if (item.type === "reasoning") {
        const next = body.input[index + 1];
        need(
          item.encrypted_content === `sealed ${body.model} ${item.id}`,
          "The encrypted content could not be verified",
        );
        need(next && next.role !== "user", "Item of type 'reasoning' was provided without its required following item");
        into.thinking += item.summary.map((part) => part.text).join("");
      } else if (item.type === "function_call") {
        into.calls.push({ id: item.call_id, name: item.name, input: readArguments(item.arguments) });
      } else if (item.type === "function_call_output") {
        const text = readContent(into, item.output, ["input_text", "input_image"]);
        into.results.push({ id: item.call_id, text, isError: text.startsWith("Error: ") });
      } else {
        const types = item.role === "user" ? ["input_text", "input_image"] : ["output_text", "refusal"];
        addText(into, readContent(into, item.content, types));
      }
    }
    const conversation = {
      system: body.instructions ?? "",
      tools: functions.map((tool) => tool.name),
      messages,
    };
    checkCalls(conversation, /^\S{1,64}$/);
    return conversation;
  },

  write(script, body) {
    const content: Json[] = [{ type: "response.created", response: { status: "in_progress", output: [] } }];
    let output_index = -1;
    const item = (start: object, type: string, deltas: Script["text"], rest: object) => {
      output_index++;
      content.push({ type: "response.output_item.added", output_index, item: start });
      for (const chunk of each(deltas, (delta) => ({ type, output_index, delta }))) content.push(chunk);
      content.push({ type: "response.output_item.done", output_index, item: { ...start, ...rest } });
    };
    if (script.thinking.length > 0) {
      const id = `rs_${randomUUID()}`;
      item({ type: "reasoning", id, summary: [] }, "response.reasoning_summary_text.delta", script.thinking, {
        summary: [{ type: "summary_text", text: whole(script.thinking) }],
        encrypted_content: body.include?.includes("reasoning.encrypted_content") ? `sealed ${body.model} ${id}` : null,
      });
    }
    if (script.text.length > 0) {
      const phase = script.calls.length > 0 ? "commentary" : "final_answer";
      const start = { type: "message", id: `msg_${randomUUID()}`, role: "assistant", phase, content: [] };
      item(start, "response.output_text.delta", script.text, {
        status: "completed",
        content: [{ type: "output_text", text: whole(script.text), annotations: [] }],
      });
    }
    for (const { id, name, json } of script.calls) {
      const start = { type: "function_call", id: `fc_${randomUUID()}`, call_id: id, name, arguments: "" };
      item(start, "response.function_call_arguments.delta", halves(json), { arguments: json });
    }
    const stops = { max_tokens: "max_output_tokens", context_full: "max_output_tokens", refusal: "content_filter" };
    const reason = stops[script.stop ?? ""];
    const response = {
      incomplete_details: reason ? { reason } : null,
      usage: {
        input_tokens: promptTokens(script),
        output_tokens: script.usage.output,
        input_tokens_details: promptDetails(script),
      },
    };
    return { content, end: [{ type: reason ? "response.incomplete" : "response.completed", response }] };
  },

  frame: (chunk) =>
    namedEvent(
      chunk.type ? chunk : { type: "response.failed", response: { error: { ...chunk.error, code: "server_error" } } },
    ),
  error,
  tooLong: () => "Your input exceeds the context window of this model. Please adjust your input and try again.",
};
