import * as z from "zod";
import { CLAUDE_CODE } from "../backends/claude-code";
import { MODES } from "../permissions/policy";
import { EFFORTS } from "../providers/config";
import { PROVIDER_IDS } from "../providers/presets";
import { PROFILES } from "../providers/profiles";

const text = z.string().default("");
const names = z.array(z.string()).default(() => []);
const fields = z.record(z.string(), z.unknown()).default(() => ({}));
const dollars = z.number().min(0);
const price = z.object({
  input: dollars,
  output: dollars,
  cacheRead: dollars.optional(),
  cacheWrite: dollars.optional(),
});
/** The most that a timer can hold. */
const LONGEST_SECONDS = 2_147_483;

/** The settings of every front. package.json declares the same ones to the editor, under `askAgent.`. */
export const settingsSchema = z.strictObject({
  provider: z.enum(["auto", ...PROVIDER_IDS, CLAUDE_CODE]).default("auto"),
  model: text,
  baseUrl: text,
  apiKeyCommand: text,
  anthropicWorkspace: text,
  extraBody: fields,
  contextWindow: z.int().min(0).default(0),
  /** In seconds. */
  timeout: z.number().positive().max(LONGEST_SECONDS).default(900),
  modelProfile: z.enum(["auto", ...PROFILES]).default("auto"),
  thinking: z.enum(["auto", "on", "off"]).default("auto"),
  effort: z.enum(["auto", ...EFFORTS]).default("auto"),
  prices: z.record(z.string(), price).default(() => ({})),
  claudeCode: z.strictObject({ path: text }).prefault({}),
  systemPrompt: text,
  appendSystemPrompt: text,
  maxTurns: z.int().min(1).default(100),
  maxCostUsd: dollars.default(0),
  permissionMode: z.enum(MODES).default("default"),
  approvals: z.enum(["dialog", "chat"]).default("dialog"),
  permissions: z.strictObject({ allow: names, ask: names, deny: names }).prefault({}),
  sandbox: z
    .strictObject({
      enabled: z.boolean().default(true),
      hosts: names,
      readable: names,
      writable: names,
      variables: names,
    })
    .prefault({}),
  allowedTools: names,
  disallowedTools: names,
  /** The entries of these two are checked when they are used, so that one mistake does not stop the others. */
  mcpServers: fields,
  hooks: fields,
});

export type Settings = z.output<typeof settingsSchema>;

/** A wrong value gives way to its default, and `mistake` names it. No request may be sent while there is one. */
export function checkSettings(written: Record<string, unknown>): { settings: Settings; mistake?: string } {
  const parsed = settingsSchema.safeParse(written);
  if (parsed.success) return { settings: parsed.data };
  const wrong = parsed.error.issues.map(({ path }) => path[0]);
  const right = Object.entries(written).filter(([name]) => name in settingsSchema.shape && !wrong.includes(name));
  return { settings: settingsSchema.parse(Object.fromEntries(right)), mistake: z.prettifyError(parsed.error) };
}
