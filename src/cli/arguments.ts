import { readFileSync } from "node:fs";
import { parseArgs, parseEnv } from "node:util";
import type { AgentOptions } from "../node/options";
import { MODES } from "../permissions/policy";
import { parseServerList, type ServerList } from "../runtime/mcp-entries";
import { isRecord, messageOf } from "../util";

export const HELP = `Usage: ask-agent [options] [message]

Starts a chat in the current folder. In it, /help lists the commands, Ctrl+C stops a turn, and exit leaves.

  -p, --print                    Answer one message and exit. Piped input is added to the message.
      --json                     With -p: print every event as a line of JSON.
  -c, --continue                 Go on with this folder's latest chat.
  -r, --resume [ID]              Go on with this chat, or choose one from a list.
      --mcp-config FILE          Start the MCP servers in this JSON file. May be repeated.
      --env-file FILE            Take the provider's variables from this file.
      --provider NAME            anthropic, openai, ollama, claude-code and others. By default it is detected.
      --model ID
      --base-url URL
      --api-key-command COMMAND  Prints a short-lived token, to use in place of a key.
      --effort LEVEL             low, medium, high, xhigh or max.
      --permission-mode MODE     ${MODES.join(", ")}.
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
  continue: { type: "boolean", short: "c" },
  resume: { ...text, short: "r" },
  "mcp-config": { ...text, multiple: true },
  allow: { ...text, multiple: true },
  deny: { ...text, multiple: true },
  "env-file": text,
  provider: text,
  model: text,
  "base-url": text,
  "api-key-command": text,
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
  /** The start of a chat's id, "" to choose from a list, or true for the latest. */
  resume: string | true | undefined;
  servers: ServerList[];
}

export function parseArguments(given: string[]): Invocation {
  // parseArgs has no flag whose value may be left out.
  const bare = (arg: string, index: number): boolean =>
    /^(-r|--resume)$/.test(arg) && /^-/.test(given[index + 1] ?? "-") && !given.slice(0, index).includes("--");
  const args = given.map((arg, index) => (bare(arg, index) ? "--resume=" : arg));
  const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  if (values.json && !values.print) throw new Error("--json works only with -p.");
  if (values.continue && values.resume !== undefined) throw new Error("Give --continue or --resume, not both.");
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
    apiKeyCommand: values["api-key-command"],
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
  const servers = (values["mcp-config"] ?? []).map(readServers);
  return { action, message: positionals.join(" "), options, resume: values.continue || values.resume, servers };
}

function readServers(file: string): ServerList {
  try {
    const list = parseServerList(readFileSync(file));
    if (!isRecord(list.servers)) throw new Error('It has neither "mcpServers" nor "servers".');
    return list;
  } catch (error) {
    throw new Error(`--mcp-config ${file}: ${messageOf(error)}`);
  }
}
