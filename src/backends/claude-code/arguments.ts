import type { Mode } from "../../permissions/policy";

/** An empty text or list, or a limit of 0, means "not set". */
export interface ClaudeCodeArguments {
  /** Replaces Claude Code's own prompt. */
  systemPrompt?: string;
  appendSystemPrompt?: string;
  model?: string;
  effort?: string;
  /** For each message. */
  maxTurns?: number;
  /** For the life of the process. */
  maxCostUsd?: number;
  /** The only servers that it starts. They show in the list of processes, so write a secret as `${VARIABLE}`. */
  mcpServers?: Record<string, unknown>;
  /** Which of its built-in tools exist. All do if this is left out, and none if it is empty. */
  builtInTools?: string[];
  /** Rules for calls that run without asking. Unlike the Agent's option of this name, it takes no tool away. */
  allowedTools?: string[];
  disallowedTools?: string[];
  /** By default `dontAsk`, since Claude Code would otherwise choose a mode itself. */
  permissionMode?: Exclude<Mode, "auto">;
  /** Whether text arrives as it is written. By default it does. */
  partialMessages?: boolean;
  /** The id of the session to go on with. */
  resume?: string;
}

const HEADLESS = ["--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose"];
/** Headless, it asks nobody before it runs the hooks and servers that a project's files name. */
const NOTHING_FROM_FILES = ["--setting-sources=", "--strict-mcp-config", "--disable-slash-commands"];

/** The command line for a process that takes messages as JSON lines and answers likewise. */
export function claudeCodeArguments(options: ClaudeCodeArguments = {}): string[] {
  const { mcpServers, builtInTools, partialMessages = true } = options;
  const values = {
    "system-prompt": options.systemPrompt,
    "append-system-prompt": options.appendSystemPrompt,
    model: options.model,
    effort: options.effort === "auto" ? undefined : options.effort,
    "max-turns": options.maxTurns,
    "max-budget-usd": options.maxCostUsd,
    "mcp-config": mcpServers && JSON.stringify({ mcpServers }),
    "allowed-tools": options.allowedTools?.join(","),
    "disallowed-tools": options.disallowedTools?.join(","),
    "permission-mode": options.permissionMode ?? "dontAsk",
    resume: options.resume,
  };
  return [
    ...HEADLESS,
    ...NOTHING_FROM_FILES,
    ...(partialMessages ? ["--include-partial-messages"] : []),
    ...(builtInTools ? [`--tools=${builtInTools.join(",")}`] : []),
    // Joined to its flag, a value that begins with a dash cannot be taken for another flag.
    ...Object.entries(values).flatMap(([flag, value]) => (value ? [`--${flag}=${value}`] : [])),
  ];
}

/** Each of these would change, without a word, who is billed or which model answers. */
const WITHHELD = /^ANTHROPIC_(\w*(API_KEY|AUTH_TOKEN|BASE_URL)|CUSTOM_HEADERS|MODEL)$/i;

export function claudeCodeEnvironment(inherited: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const direct = [inherited.no_proxy ?? inherited.NO_PROXY, "127.0.0.1"].filter(Boolean).join(",");
  // A proxy must not be sent our tool server's calls or its token. A star counts only when it stands alone.
  const noProxy = direct.startsWith("*,") ? "*" : direct;
  return {
    ...Object.fromEntries(Object.entries(inherited).filter(([name]) => !WITHHELD.test(name))),
    NO_PROXY: noProxy,
    no_proxy: noProxy,
    // A call may wait on a dialog for as long as the user takes, and the model must wait with it.
    CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: "0",
    CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS: "0",
    // Its memory lies outside the workspace, so each note would need the user's approval.
    CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
  };
}
