export type Format = "anthropic" | "responses" | "chat" | "ollama" | "vscode";

export interface Preset {
  label: string;
  format: Format;
  /** Tried when the server does not have the path of `format`. */
  fallback?: Format;
  baseUrl?: string;
  /** The form of the address, where each customer has their own. */
  template?: string;
  model?: string;
  /** The server does not list what can be asked for, such as deployments. */
  unlisted?: boolean;
  /** What its variables start with: `_API_KEY`, `_BASE_URL` and `_MODEL` follow. */
  env?: string;
  /** Where to get a key. A provider that has this needs one at its own address. */
  keyPage?: string;
  keyPrefix?: string;
  /** A path that checks the key, where the list of models is open to anyone. */
  keyCheck?: string;
  /** Fields of every request. */
  body?: object;
  /** The fields that turn thinking on or off. */
  thinking?(on: boolean): object;
}

export const CHATGPT_USAGE_PAGE = "https://chatgpt.com/settings/usage";

const templateSwitch = (on: boolean): object => ({ chat_template_kwargs: { enable_thinking: on } });
const effortSwitch = (on: boolean): object => (on ? {} : { reasoning_effort: "none" });

const TABLE = {
  anthropic: {
    label: "Anthropic",
    format: "anthropic",
    baseUrl: "https://api.anthropic.com",
    model: "claude-opus-5-6",
    env: "ANTHROPIC",
    keyPage: "https://platform.claude.com/settings/keys",
    keyPrefix: "sk-ant-",
  },
  openai: {
    label: "OpenAI",
    format: "responses",
    fallback: "chat",
    baseUrl: "https://api.openai.com/v1",
    model: "gpt-6.2-sol",
    env: "OPENAI",
    keyPage: "https://platform.openai.com/api-keys",
    keyPrefix: "sk-proj-",
  },
  chatgpt: { label: "ChatGPT plan", format: "responses" },
  bedrock: {
    label: "Amazon Bedrock",
    format: "anthropic",
    template: "https://bedrock-mantle.{region}.api.aws/anthropic",
    model: "anthropic.claude-opus-5-6",
    env: "BEDROCK",
    unlisted: true,
  },
  foundry: {
    label: "Microsoft Foundry",
    format: "anthropic",
    template: "https://{resource}.services.ai.azure.com/anthropic",
    model: "claude-opus-5-6",
    env: "FOUNDRY",
    unlisted: true,
  },
  azure: {
    label: "Azure OpenAI",
    format: "responses",
    fallback: "chat",
    template: "https://{resource}.openai.azure.com/openai/v1",
    env: "AZURE_OPENAI",
    unlisted: true,
  },
  gemini: {
    label: "Gemini",
    format: "chat",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    env: "GEMINI",
    keyPage: "https://aistudio.google.com/apikey",
    keyPrefix: "AIza",
    thinking: effortSwitch,
  },
  openrouter: {
    label: "OpenRouter",
    format: "chat",
    baseUrl: "https://openrouter.ai/api/v1",
    env: "OPENROUTER",
    keyPage: "https://openrouter.ai/settings/keys",
    keyPrefix: "sk-or-",
    keyCheck: "/key",
    body: { cache_control: { type: "ephemeral" } },
    thinking: (enabled: boolean): object => ({ reasoning: { enabled } }),
  },
  deepseek: {
    label: "DeepSeek",
    format: "chat",
    baseUrl: "https://api.deepseek.com/v1",
    env: "DEEPSEEK",
    keyPage: "https://platform.deepseek.com/api_keys",
    thinking: (on: boolean): object => ({ thinking: { type: on ? "enabled" : "disabled" } }),
  },
  groq: {
    label: "Groq",
    format: "chat",
    baseUrl: "https://api.groq.com/openai/v1",
    env: "GROQ",
    keyPage: "https://console.groq.com/keys",
    keyPrefix: "gsk_",
    // Its own limit is 2,048 tokens, reasoning included.
    body: { max_tokens: 16_384 },
    thinking: effortSwitch,
  },
  nvidia: {
    label: "NVIDIA NIM",
    format: "chat",
    baseUrl: "https://integrate.api.nvidia.com/v1",
    env: "NVIDIA",
    keyPage: "https://build.nvidia.com/settings/api-keys",
    keyPrefix: "nvapi-",
    // Without a limit, many of its models stop too early to write a file.
    body: { max_tokens: 16_384 },
    thinking: templateSwitch,
  },
  ollama: { label: "Ollama", format: "ollama", baseUrl: "http://127.0.0.1:11434", env: "OLLAMA" },
  lmstudio: { label: "LM Studio", format: "chat", baseUrl: "http://127.0.0.1:1234/v1" },
  "openai-compatible": { label: "OpenAI-compatible server", format: "chat", thinking: templateSwitch },
  vscode: { label: "VS Code", format: "vscode" },
} satisfies Record<string, Preset>;

export type ProviderId = keyof typeof TABLE;
export const PRESETS: Record<ProviderId, Preset> = TABLE;
export const PROVIDER_IDS = Object.keys(TABLE) as ProviderId[];

/** The variables that may hold a provider's key. No child process gets them. */
export const KEY_VARIABLES: string[] = [
  ...Object.values(PRESETS).flatMap(({ env }) => (env ? [`${env}_API_KEY`] : [])),
  "ANTHROPIC_AUTH_TOKEN",
  "ANTHROPIC_CUSTOM_HEADERS",
  "OPENAI_ADMIN_KEY",
  "OPENAI_CUSTOM_HEADERS",
];
