import * as vscode from "vscode";
import { type Message, type ModelRequest, ProviderError } from "../../agent/provider";
import type { ProviderConfig } from "../../providers";
import { HttpError } from "../../providers/errors";
import { type DraftCall, resultText, type Wire, type WireEvent } from "../../providers/wire";
import { abortable, messageOf } from "../../util";

const { Assistant, User } = vscode.LanguageModelChatMessageRole;
/** By the error's name, the code that other services give. */
const COPILOT_ERRORS: Record<string, string> = {
  ChatRateLimited: "rate_limit",
  ChatQuotaExceeded: "insufficient_quota",
};

/** The models that other extensions give to the editor, as one more wire format. */
export async function connectEditor(config: ProviderConfig): Promise<Wire> {
  async function find(): Promise<vscode.LanguageModelChat> {
    const [, vendor, id] = /^([^/]+)\/(.+)/.exec(config.model) ?? [undefined, undefined, config.model];
    const [model] = await vscode.lm.selectChatModels({ vendor, id });
    if (model) return model;
    throw new ProviderError(
      "model",
      `VS Code has no model ${config.model}. Sign in to its extension, or choose another.`,
    );
  }

  return {
    assumed: {},
    async models() {
      const models = await vscode.lm.selectChatModels();
      return models.map(({ vendor, id, name }) => ({ id: `${vendor}/${id}`, label: name, detail: vendor }));
    },
    describe: async (signal) => ({ contextWindow: (await abortable(find(), signal)).maxInputTokens || undefined }),
    async *stream(request) {
      const cancellation = new vscode.CancellationTokenSource();
      try {
        yield* read(await abortable(find(), request.signal), request, cancellation.token);
      } catch (error) {
        cancellation.cancel();
        if (error instanceof ProviderError) throw error;
        if (!(error instanceof vscode.LanguageModelError) || error.code !== "NoPermissions") {
          const type = (error instanceof Error && COPILOT_ERRORS[error.name]) || "invalid_request";
          throw new HttpError({ type, message: messageOf(error) });
        }
        const how = "Allow it when VS Code asks, or under Accounts, Manage Language Model Access.";
        throw new ProviderError("model", `Ask Agent is not allowed to use this model. ${how}`);
      } finally {
        cancellation.dispose();
      }
    },
  };
}

async function* read(
  model: vscode.LanguageModelChat,
  { system, tools, messages, signal }: ModelRequest,
  token: vscode.CancellationToken,
): AsyncGenerator<WireEvent> {
  // The stable API has no system role.
  const all = [...(system ? [vscode.LanguageModelChatMessage.User(system)] : []), ...messages.flatMap(chatMessagesOf)];
  const options = {
    justification: "Ask Agent sends your chat, and the files that it reads, to this model.",
    tools: tools.map(({ name, description, schema }) => ({ name, description, inputSchema: schema })),
  };
  const parts = (await abortable(model.sendRequest(all, options, token), signal)).stream[Symbol.asyncIterator]();
  const calls: DraftCall[] = [];
  let text = "";
  for (;;) {
    // Once a reply has begun, the editor no longer passes the token on, so Stop cannot wait for the stream to end.
    const { done, value: part } = await abortable(parts.next(), signal);
    if (done) break;
    if (part instanceof vscode.LanguageModelTextPart) {
      text += part.value;
      yield { type: "text_delta", text: part.value };
    } else if (part instanceof vscode.LanguageModelToolCallPart) {
      calls.push({ type: "tool_call", id: part.callId, name: part.name, json: JSON.stringify(part.input ?? {}) });
      yield { type: "call_delta", name: part.name };
    }
  }
  yield { type: "draft", content: [{ type: "text", text }, ...calls], stop: "done" };
}

/** Some extensions throw on a message that holds more than tool results, so the rest follows in one of its own. */
function chatMessagesOf({ role, content }: Message): vscode.LanguageModelChatMessage[] {
  const results = content.filter((part) => part.type === "tool_result");
  const images = results.flatMap((result) => result.content.filter(({ type }) => type === "image"));
  const rest = [...images, ...content.filter(({ type }) => type !== "tool_result")];
  return [results.flatMap(partsOf), rest.flatMap(partsOf)]
    .filter((parts) => parts.length > 0)
    .map((parts) => new vscode.LanguageModelChatMessage(role === "user" ? User : Assistant, parts));
}

function partsOf(part: Message["content"][number]): vscode.LanguageModelInputPart[] {
  switch (part.type) {
    case "text":
      return [new vscode.LanguageModelTextPart(part.text)];
    case "image":
      return [vscode.LanguageModelDataPart.image(Buffer.from(part.data, "base64"), part.mediaType)];
    case "tool_call":
      return [new vscode.LanguageModelToolCallPart(part.id, part.name, part.input)];
    case "tool_result":
      return [
        new vscode.LanguageModelToolResultPart(part.callId, [new vscode.LanguageModelTextPart(resultText(part))]),
      ];
    case "thinking":
      return [];
  }
}
