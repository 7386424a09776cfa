import { readFileSync } from "node:fs";
import { parseArgs, parseEnv } from "node:util";
import type { AgentOptions } from "../node/options";

export const HELP = `Usage: ask-agent [options] [message]

Starts a chat in the current folder. In it, "reset" forgets the conversation, "exit" leaves, and Ctrl+C stops a turn.

  -p, --print                    Answer one message and exit. Piped input is added to the message.
      --json                     With -p: print every event as a line of JSON.
      --env-file FILE            Take the provider's variables from this file.
      --provider NAME            anthropic, openai, ollama, claude-code and others. By default it is detected.
      --model ID
      --base-url URL
      --effort LEVEL             low, medium, high, xhigh or max.
      --permission-mode MODE     default, acceptEdits, plan, dontAsk or bypassPermissions.
      --allow RULE               Run these calls without asking, such as "Bash(npm test *)". May be repeated.
      --deny RULE                Never run these calls. May be repeated.
      --max-turns N              Requests to the model for one message. The default is 100.
      --max-cost DOLLARS
      --system-prompt TEXT
      --append-system-prompt TEXT
      --cwd FOLDER
  -h, --help
  -v, --version

With -p, or without a terminal, nobody can be asked: a call that needs approval is denied.
Exit codes: 0 done, 1 error, 2 wrong usage, 3 a limit was reached, 4 the model refused, 130 stopped.
`;

const text = { type: "string" } as const;
const FLAGS = {
  print: { type: "boolean", short: "p" },
  json: { type: "boolean" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "v" },
  allow: { ...text, multiple: true },
  deny: { ...text, multiple: true },
  "env-file": text,
  provider: text,
  model: text,
  "base-url": text,
  effort: text,
  "permission-mode": text,
  "max-turns": text,
  "max-cost": text,
  "system-prompt": text,
  "append-system-prompt": text,
  cwd: text,
} as const;

export interface Invocation {
  action: "help" | "version" | "print" | "json" | "chat";
  message: string;
  options: AgentOptions;
}

export function parseArguments(args: string[]): Invocation {
  const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  if (values.json && !values.print) throw new Error("--json works only with -p.");
  const file = values["env-file"];
  const number = (value: string | undefined): number | undefined =>
    value === undefined ? undefined : Number(value.trim() || Number.NaN);
  // The agent checks each value.
  const options = {
    // The file is never loaded into the environment, so none of it reaches a command that the model runs.
    env: file === undefined ? undefined : { ...process.env, ...parseEnv(readFileSync(file, "utf8")) },
    provider: values.provider,
    model: values.model,
    baseUrl: values["base-url"],
    effort: values.effort,
    permissionMode: values["permission-mode"],
    permissions: { allow: values.allow, deny: values.deny },
    maxTurns: number(values["max-turns"]),
    maxCostUsd: number(values["max-cost"]),
    systemPrompt: values["system-prompt"],
    appendSystemPrompt: values["append-system-prompt"],
    cwd: values.cwd,
  } as AgentOptions;
  const action = (["help", "version", "json", "print"] as const).find((name) => values[name]) ?? "chat";
  return { action, message: positionals.join(" "), options };
}
