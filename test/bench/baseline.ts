// The yardstick: an extension that makes the same requests and the same changes, and does nothing else.
// It has no approval, validation, log, undo, diagnostics or Markdown.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import * as vscode from "vscode";

const PAGE = `<textarea aria-label="Message"></textarea><p></p><script>
  const api = acquireVsCodeApi();
  const [box, output] = document.querySelectorAll("textarea, p");
  box.addEventListener("keydown", ({ key }) => key === "Enter" && api.postMessage(box.value));
  addEventListener("message", ({ data }) => (output.textContent = (output.textContent + data).slice(-2000)));
</script>`;

const { fs } = vscode.workspace;
const folder = vscode.workspace.workspaceFolders[0].uri;
const ripgrep = join(vscode.env.appRoot, "node_modules/@vscode/ripgrep/bin/rg");

const load = async (path) => new TextDecoder().decode(await fs.readFile(vscode.Uri.joinPath(folder, path)));
const outputOf = (program, ...args) =>
  text(spawn(program, args, { cwd: folder.fsPath, stdio: ["ignore", "pipe", "ignore"] }).stdout);

const TOOLS = {
  Grep: ({ pattern }) => outputOf(ripgrep, "--line-number", pattern, "."),
  Read: ({ file_path }) => load(file_path),
  Bash: ({ command }) => outputOf("bash", "-c", command),
  async Edit({ file_path, old_string, new_string }) {
    const changed = (await load(file_path)).split(old_string).join(new_string);
    await fs.writeFile(vscode.Uri.joinPath(folder, file_path), new TextEncoder().encode(changed));
    return "Edited.";
  },
};

async function nextReply(messages, webview) {
  const { ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY, ANTHROPIC_MODEL } = process.env;
  const tools = Object.keys(TOOLS).map((name) => ({ name, input_schema: { type: "object" } }));
  const response = await fetch(`${ANTHROPIC_BASE_URL}/v1/messages`, {
    method: "POST",
    headers: { "x-api-key": ANTHROPIC_API_KEY },
    body: JSON.stringify({ model: ANTHROPIC_MODEL, max_tokens: 8192, stream: true, tools, messages }),
  });
  const blocks = [];
  const inputs = [];
  for await (const line of createInterface(Readable.fromWeb(response.body))) {
    if (!line.startsWith("data: ")) continue;
    const { index, content_block, delta } = JSON.parse(line.slice(6));
    if (content_block) blocks[index] = content_block;
    if (delta?.type === "input_json_delta") inputs[index] = (inputs[index] ?? "") + delta.partial_json;
    if (delta?.type !== "text_delta") continue;
    blocks[index].text += delta.text;
    webview.postMessage(delta.text);
  }
  return blocks.map((block, index) => (inputs[index] ? { ...block, input: JSON.parse(inputs[index]) } : block));
}

function resolveWebviewView({ webview }) {
  const messages = [];
  webview.options = { enableScripts: true };
  webview.html = PAGE;
  webview.onDidReceiveMessage(async (typed) => {
    for (let content = typed; content; ) {
      messages.push({ role: "user", content });
      const reply = await nextReply(messages, webview);
      messages.push({ role: "assistant", content: reply });
      const call = reply.find((block) => block.type === "tool_use");
      content = call && [{ type: "tool_result", tool_use_id: call.id, content: await TOOLS[call.name](call.input) }];
    }
  });
}

export function activate() {
  vscode.window.registerWebviewViewProvider("baseline.chat", { resolveWebviewView });
}
