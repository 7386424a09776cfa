import { createHash, randomUUID } from "node:crypto";
import type { Format, Json, SentMessage } from "./format";
import { addText, checkCalls, each, halves, namedEvent, need, turn, whole } from "./format";

const STOPS = {
  max_tokens: "max_tokens",
  refusal: "refusal",
  paused: "pause_turn",
  context_full: "model_context_window_exceeded",
  discarded: "schema_enforcement_failed",
};
const ERRORS = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const blocksOf = (content: Json): Json[] => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const bare = ({ cache_control: _, ...block }: Json) => block;
const digest = (text: string) => createHash("sha1").update(text).digest("hex");

/**
 * Checks each thinking block against all that comes before it, and returns a signer for the next one. Thinking may
 * be missing from the start of the history, but not from its middle.
 */
function checkSignatures(body: Json): (thinking: string) => string {
  const start = [body.model, blocksOf(body.system ?? []).map(bare), (body.tools ?? []).map(bare)];
  const prefix = createHash("sha1").update(JSON.stringify(start));
  let previous = "";
  const sign = (thinking: string) => `${prefix.copy().update(thinking).digest("hex")}.${previous}`;
  for (const [index, message] of body.messages.entries()) {
    for (const block of blocksOf(message.content)) {
      if (block.type !== "thinking") prefix.update(message.role + JSON.stringify(bare(block)));
      else {
        const valid = String(block.signature).startsWith(sign(block.thinking));
        need(
          valid,
          `messages.${index}: Invalid \`signature\` in \`thinking\` block: bound to a different conversation`,
        );
        previous = digest(block.signature);
      }
    }
  }
  return sign;
}

function readContent(into: SentMessage, block: Json, at: string): string {
  if (block.type === "image") {
    need(/^image\/(png|jpeg|gif|webp)$/.test(block.source.media_type), `${at}: image media type is not supported`);
    into.images++;
  }
  if (block.type !== "text") return "";
  need(block.text?.trim(), `${at}: text content blocks must contain non-whitespace text`);
  return block.text;
}

export const anthropic: Format = {
  read(body) {
    need(body.max_tokens > 0, "max_tokens: Field required");
    for (const key of ["temperature", "top_p", "top_k"]) need(!(key in body), `${key}: Extra inputs are not permitted`);
    const budget = body.thinking?.budget_tokens;
    need(budget === undefined || (budget >= 1024 && budget < body.max_tokens), "thinking.budget_tokens: out of range");
    const tools = body.tools ?? [];
    for (const { name, input_schema: schema } of tools) {
      need(schema?.type === "object", `tools.${name}.input_schema.type: Input should be 'object'`);
      need(!(schema.oneOf ?? schema.anyOf ?? schema.allOf), `tools.${name}: no oneOf, allOf or anyOf at the top level`);
    }
    const system = blocksOf(body.system ?? []);
    for (const block of system) need(block.text.trim(), "system: text content blocks must be non-empty");
    let marks = [body, ...system, ...tools].filter((item) => item.cache_control).length;
    let signed = false;
    const messages: SentMessage[] = [];
    for (const [index, message] of body.messages.entries()) {
      if (message.role === "system") continue;
      const at = `messages.${index}`;
      const blocks = blocksOf(message.content);
      need(blocks.length > 0, `${at}: all messages must have non-empty content`);
      need(blocks.at(-1).type !== "thinking", `${at}: The final block in an assistant message cannot be \`thinking\``);
      const into = turn(messages, message.role);
      for (const block of blocks) {
        if (block.cache_control) marks++;
        addText(into, readContent(into, block, at));
        if (block.type === "thinking") {
          signed = true;
          into.thinking += block.thinking;
        } else if (block.type === "tool_use") {
          need(block.input?.constructor === Object, `${at}: tool_use.input: Input should be a valid dictionary`);
          into.calls.push({ id: block.id, name: block.name, input: block.input });
        } else if (block.type === "tool_result") {
          need(!into.text, `${at}: tool_result blocks must come before any text`);
          const parts = blocksOf(block.content || []);
          const plain = parts.length > 0 && parts.every((part) => part.type === "text");
          need(plain || !block.is_error, `${at}: an error result must be text, and cannot be empty`);
          const texts = parts.map((part) => readContent(into, part, at)).filter(Boolean);
          into.results.push({ id: block.tool_use_id, text: texts.join("\n"), isError: block.is_error === true });
        }
      }
    }
    need(marks <= 4, "A maximum of 4 blocks with cache_control may be provided");
    const conversation = {
      system: system.map((block) => block.text).join("\n"),
      tools: tools.map((tool) => tool.name),
    };
    checkCalls({ ...conversation, messages });
    if (signed) checkSignatures(body);
    return { ...conversation, messages };
  },

  write({ thinking, text, calls, usage, stop }, body) {
    const counts = {
      input_tokens: usage.input,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation_input_tokens: usage.cacheWrite,
      output_tokens: 1,
    };
    const message = { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model: body.model, content: [] };
    const content: Json[] = [{ type: "message_start", message: { ...message, stop_reason: null, usage: counts } }];
    let index = -1;
    const delta = (delta: object) => ({ type: "content_block_delta", index, delta });
    const block = (content_block: object, deltas: () => Json[]) => {
      index++;
      content.push({ type: "content_block_start", index, content_block });
      for (const chunk of deltas()) content.push(chunk);
      content.push({ type: "content_block_stop", index });
    };
    if (thinking.length > 0) {
      block({ type: "thinking", thinking: "", signature: "" }, () => [
        ...each(thinking, (thinking) => delta({ type: "thinking_delta", thinking })),
        delta({ type: "signature_delta", signature: checkSignatures(body)(whole(thinking)) }),
      ]);
    }
    if (text.length > 0)
      block({ type: "text", text: "" }, () => each(text, (text) => delta({ type: "text_delta", text })));
    for (const { id, name, json } of calls) {
      block({ type: "tool_use", id, name, input: {} }, () =>
        halves(json).map((partial_json) => delta({ type: "input_json_delta", partial_json })),
      );
    }
    const stop_reason = stop ? STOPS[stop] : calls.length > 0 ? "tool_use" : "end_turn";
    const stop_details = stop === "refusal" ? { type: "refusal", category: "cyber", explanation: null } : null;
    const last = {
      type: "message_delta",
      delta: { stop_reason, stop_details },
      usage: { output_tokens: usage.output },
    };
    return { content, end: [last, { type: "message_stop" }] };
  },

  frame: namedEvent,
  error: (status, message) => ({ type: "error", error: { type: ERRORS[status] ?? "api_error", message } }),
  tooLong: (tokens, limit) => `prompt is too long: ${tokens} tokens > ${limit} maximum`,
};
