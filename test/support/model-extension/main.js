const vscode = require("vscode");

const MODEL = {
  id: "one",
  name: "Scripted One",
  family: "scripted",
  version: "1",
  maxInputTokens: 64_000,
  maxOutputTokens: 4000,
  capabilities: { toolCalling: true, imageInput: true },
};

function describe(part) {
  if (part instanceof vscode.LanguageModelToolCallPart) return `call ${part.callId} ${part.name}`;
  if (part instanceof vscode.LanguageModelToolResultPart) return `result ${part.callId} ${part.content.map(describe)}`;
  return part instanceof vscode.LanguageModelDataPart ? part.mimeType : part.value;
}

exports.activate = (context) => {
  const state = { script: [], requests: [] };
  const provider = {
    provideLanguageModelChatInformation: () => [MODEL],
    provideTokenCount: async () => 1,
    async provideLanguageModelChatResponse(_model, messages, options, progress) {
      for (const { content } of messages) {
        const results = content.filter((part) => part instanceof vscode.LanguageModelToolResultPart);
        if (results.length > 0 && results.length < content.length) throw new Error("Text is mixed with tool results.");
      }
      const parts = messages.flatMap((message) => message.content.map(describe));
      state.requests.push({ parts, tools: options.tools.map(({ name }) => name) });
      const { text, call, error, name = "Error", hang } = state.script.shift();
      if (text) progress.report(new vscode.LanguageModelTextPart(text));
      if (call) progress.report(new vscode.LanguageModelToolCallPart(...call));
      if (error) throw Object.assign(new Error(error), { name });
      if (hang) await new Promise(() => {});
    },
  };
  context.subscriptions.push(vscode.lm.registerLanguageModelChatProvider("scripted", provider));
  return state;
};
