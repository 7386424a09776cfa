// npm run eval. docs/eval.md says how to use it.
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { resolveProvider } from "../src/providers/config";
import { attempt, type Outcome } from "../test/eval/attempt";
import { sourceOf } from "../test/eval/repository";
import { serveWithLlamaCpp, serveWithOllama } from "../test/eval/servers";
import { SETS } from "../test/eval/tasks";
import { installLocalModel } from "./local-model";
import { main, node, OUTPUT, ROOT, which } from "./project";

const SERVERS = { "llama.cpp": serveWithLlamaCpp, ollama: serveWithOllama };
const USAGE = `Usage: npm run eval -- [tuning] [aside] [--grep regex] [--jobs n] [--seconds n] [--options json]
  the local model:  [--server llama.cpp|ollama] [--threads n]
  another model:    --provider id [--model id] [--base-url url]`;

main(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      provider: { type: "string" },
      model: { type: "string" },
      "base-url": { type: "string" },
      options: { type: "string", default: "{}" },
      server: { type: "string", default: "llama.cpp" },
      threads: { type: "string", default: String(availableParallelism()) },
      jobs: { type: "string", default: "1" },
      seconds: { type: "string", default: "600" },
      grep: { type: "string", default: "" },
    },
  });
  const sets = positionals.length > 0 ? positionals : Object.keys(SETS);
  const [threads, jobs, seconds] = [values.threads, values.jobs, values.seconds].map(Number);
  const known = sets.every((set) => set in SETS) && values.server in SERVERS;
  if (!known || ![threads, jobs, seconds].every((number) => number >= 1)) throw new Error(USAGE);
  if (!which("bwrap")) throw new Error("The agent runs under bubblewrap, on Linux. Install it, then run this again.");

  const output = join(OUTPUT, "eval", new Date().toISOString().replace(/\W/g, "-"));
  const build = await buildInto(join(output, "build"));
  const provider = values.provider
    ? configured(values.provider, values.model, values["base-url"])
    : (await SERVERS[values.server](await installLocalModel(), { threads, jobs })).options;
  const setup = { options: { ...provider, ...JSON.parse(values.options) }, build, output, seconds };

  const summary = [];
  console.log(`${provider.model} through ${provider.provider}. The chats go to ${output}\n`);
  console.log(row(["Task", "Requests", "Tokens in", "Tokens out", "Seconds", "Failed calls", "Result"]));
  for (const set of sets) {
    const waiting = SETS[set].filter(({ name }) => new RegExp(values.grep).test(name));
    for (const { project } of waiting) await sourceOf(project);
    const outcomes: Outcome[] = [];
    const work = async (): Promise<void> => {
      for (let task = waiting.shift(); task; task = waiting.shift()) {
        const outcome = await attempt(task, setup);
        outcomes.push(outcome);
        console.log(rowOf(outcome.name, [outcome], outcome.fault ?? "solved"));
      }
    };
    await Promise.all(Array.from({ length: jobs }, work));
    const solved = outcomes.filter(({ fault }) => !fault).length;
    if (outcomes.length > 0) summary.push(rowOf(`All of ${set}`, outcomes, `${solved} of ${outcomes.length} solved`));
    writeFileSync(join(output, `${set}.json`), JSON.stringify(outcomes, null, 2));
  }
  console.log(`\n${summary.join("\n")}`);
  process.exit();
});

/** A copy of the build, so that the source can be worked on during a long run. */
async function buildInto(folder: string): Promise<string> {
  await node("esbuild.mjs");
  mkdirSync(folder, { recursive: true });
  cpSync(join(ROOT, "dist"), folder, { recursive: true, filter: (path) => !/\.map$|webview$/.test(path) });
  cpSync(join(ROOT, "test/eval/worker.mjs"), join(folder, "worker.mjs"));
  return folder;
}

/** Only the chosen provider's key goes into the confinement, and the agent keeps it from commands. */
function configured(provider: string, model?: string, baseUrl?: string) {
  const config = resolveProvider({ provider, model, baseUrl }, process.env);
  return { provider, model: config.model, baseUrl: config.baseUrl, apiKey: config.apiKey };
}

function rowOf(name: string, outcomes: Outcome[], result: string): string {
  const fields = ["requests", "input", "output", "seconds", "failedCalls"];
  return row([name, ...fields.map((field) => outcomes.reduce((sum, outcome) => sum + outcome[field], 0)), result]);
}

function row([name, ...cells]: (string | number)[]): string {
  const result = cells.pop();
  return `${String(name).padEnd(20)}${cells.map((cell) => String(cell).padStart(13)).join("")}  ${result}`;
}
