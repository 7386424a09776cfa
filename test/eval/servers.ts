// The local model, behind either of the servers that people run on a laptop.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { installFromCondaForge } from "../../scripts/editor/install";
import type { LocalModel } from "../../scripts/local-model";
import { freshEnv } from "../support/env";
import { freePort, serve } from "../support/serve";
import { tempFolder } from "../support/temp";

const model = "SmolLM3-3B";
const WINDOW = 8192;

/** The model's own format, with its thinking turned off. Ollama cannot read the Jinja template in the file. */
const TEMPLATE = `<|im_start|>system
## Metadata

Reasoning Mode: /no_think

## Custom Instructions

{{ .System }}

{{ range .Messages }}{{ if eq .Role "assistant" }}<|im_start|>assistant
<think>

</think>
{{ .Content }}<|im_end|>
{{ else if ne .Role "system" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
<think>

</think>
`;

export interface Load {
  threads: number;
  /** Requests served side by side. */
  jobs: number;
}

export async function serveWithLlamaCpp({ server, gguf }: LocalModel, { threads, jobs }: Load) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const flags = {
    "-m": gguf,
    "--alias": model,
    "--port": port,
    "-c": WINDOW * jobs,
    "-np": jobs,
    "-t": threads,
    "-tb": threads,
  };
  const args = [...Object.entries(flags).flat().map(String), "--offline"];
  const close = await serve(server, args, freshEnv(), `${url}/health`);
  return { close, options: { provider: "openai-compatible", baseUrl: `${url}/v1`, model } };
}

export async function serveWithOllama({ gguf }: LocalModel, { threads, jobs }: Load) {
  const program = join(await installFromCondaForge("ollama", "0.24.0=cpu*"), "bin/ollama");
  const url = `http://127.0.0.1:${await freePort()}`;
  const env = freshEnv({ OLLAMA_HOST: url, OLLAMA_NO_CLOUD: "1", OLLAMA_NUM_PARALLEL: String(jobs) });
  const close = await serve(program, ["serve"], env, `${url}/api/version`);
  const Modelfile = `FROM ${gguf}\nTEMPLATE """${TEMPLATE}"""\nPARAMETER num_ctx ${WINDOW}\nPARAMETER num_thread ${threads}\n`;
  await promisify(execFile)(program, ["create", model, "-f", join(tempFolder({ Modelfile }), "Modelfile")], { env });
  return { close, options: { provider: "ollama", baseUrl: url, model } };
}
