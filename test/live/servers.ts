// Real model servers on loopback, with the first of a few small models that can be downloaded.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { installFromCondaForge } from "../../scripts/editor/install";
import { CACHE } from "../../scripts/project";
import { freshEnv } from "../support/env";
import { freePort, serve } from "../support/serve";
import { downloadEnv } from "../support/setup";
import { tempFolder } from "../support/temp";

const MODELS = ["Qwen/Qwen2.5-1.5B-Instruct", "Qwen/Qwen3-0.6B", "HuggingFaceTB/SmolLM2-135M-Instruct"];
const FILES = ["config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];
export const MODEL = "live";
/** The same weights with a template that mentions tools, so that Ollama takes them and parses calls. */
export const TOOL_MODEL = "live-tools";
export const WINDOW = 4096;

const TOOL_TEMPLATE = `{{ if .Tools }}{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
`;

const run = promisify(execFile);

async function downloadModel() {
  for (const name of MODELS) {
    const folder = join(CACHE, "models", name);
    const done = join(folder, ".downloaded");
    try {
      mkdirSync(folder, { recursive: true });
      for (const file of existsSync(done) ? [] : FILES) {
        const url = `https://huggingface.co/${name}/resolve/main/${file}`;
        await run("curl", ["-fsSL", "-o", join(folder, file), url], { env: downloadEnv });
      }
      writeFileSync(done, "");
      return { name, folder };
    } catch (error) {
      console.log(`      ${name} is not available: ${(error.stderr || error.message).trim()}`);
    }
  }
  throw new Error("No model could be downloaded from Hugging Face.");
}

/** The installer reads this process's environment, which tests otherwise keep free of proxies and certificates. */
async function install(name, version) {
  const clean = process.env;
  process.env = { ...clean, ...downloadEnv };
  return installFromCondaForge(name, `${version}=cpu*`).finally(() => {
    process.env = clean;
  });
}

export async function startOllama() {
  const [folder, weights, port] = [await install("ollama", "0.24.0"), await downloadModel(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const program = join(folder, "bin/ollama");
  const env = freshEnv({ OLLAMA_HOST: url, OLLAMA_NO_CLOUD: "1", OLLAMA_CONTEXT_LENGTH: String(WINDOW) });
  const close = await serve(program, ["serve"], env, `${url}/api/version`);
  const modelfile = `FROM ${weights.folder}\nPARAMETER temperature 0\nPARAMETER num_predict 200\nPARAMETER num_thread 1\n`;
  const create = (name, Modelfile) =>
    run(program, ["create", name, "-f", join(tempFolder({ Modelfile }), "Modelfile")], { env });
  await create(MODEL, modelfile);
  await create(TOOL_MODEL, `FROM ${MODEL}\nTEMPLATE """${TOOL_TEMPLATE}"""\n`);
  const shown = await (
    await fetch(`${url}/api/show`, { method: "POST", body: JSON.stringify({ model: MODEL }) })
  ).json();
  console.log(`      Ollama 0.24.0 runs ${weights.name}, with the capabilities: ${shown.capabilities}`);
  return { url, close, gguf: /^FROM (.+)/m.exec(shown.modelfile)[1] };
}

/** Runs the file that Ollama has converted. */
export async function startLlamaCpp(gguf: string) {
  const [folder, port] = [await install("llama.cpp", "9222"), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const args = [
    "-m",
    gguf,
    "--alias",
    MODEL,
    "--port",
    `${port}`,
    "-c",
    `${WINDOW}`,
    "-np",
    "1",
    "--temp",
    "0",
    "-t",
    "1",
  ];
  return {
    url,
    close: await serve(join(folder, "bin/llama-server"), [...args, "--offline"], freshEnv(), `${url}/health`),
  };
}
