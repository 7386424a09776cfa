import type { Format, SentMessage } from "./format";
import { addText, checkCalls, each, need, turn } from "./format";

export const ollama: Format = {
  read(body) {
    const system: string[] = [];
    const messages: SentMessage[] = [];
    for (const message of body.messages) {
      need(typeof message.content === "string", "json: cannot unmarshal into messages.content of type string");
      if (message.role === "system") {
        system.push(message.content);
        continue;
      }
      const into = turn(messages, message.role === "assistant" ? "assistant" : "user");
      into.images += message.images?.length ?? 0;
      into.thinking += message.thinking ?? "";
      const text = message.content;
      if (message.role === "tool")
        into.results.push({ id: message.tool_call_id, text, isError: text.startsWith("Error: ") });
      else addText(into, text);
      for (const { id, function: call } of message.tool_calls ?? []) {
        need(call.arguments?.constructor === Object, "json: cannot unmarshal into tool_calls.function.arguments");
        into.calls.push({ id, name: call.name, input: call.arguments });
      }
    }
    const tools = (body.tools ?? []).map((tool) => tool.function.name);
    checkCalls({ system: "", tools, messages });
    return { system: system.join("\n"), tools, messages };
  },

  write({ thinking, text, calls, usage, stop }, { model }) {
    const line = (message: object) => ({ model, message: { role: "assistant", content: "", ...message }, done: false });
    const content = [
      ...each(thinking, (thinking) => line({ thinking })),
      ...each(text, (content) => line({ content })),
      ...calls.map(({ id, name, json }, index) => {
        try {
          return line({ tool_calls: [{ id, function: { index, name, arguments: JSON.parse(json) } }] });
        } catch {
          // Ollama passes on as text a call that it cannot parse.
          return line({ content: `{"name":"${name}","arguments":${json}${stop ? "" : "}"}` });
        }
      }),
    ];
    const last = {
      ...line({}),
      done: true,
      done_reason: stop === "max_tokens" || stop === "context_full" ? "length" : "stop",
      prompt_eval_count: usage.input + usage.cacheRead + usage.cacheWrite,
      eval_count: usage.output,
    };
    return { content, end: [last] };
  },

  frame: (chunk) => `${JSON.stringify(chunk)}\n`,
  error: (_status, error) => ({ error }),
  tooLong: () => "the input length exceeds the context length",
};
