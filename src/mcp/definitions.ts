import * as z from "zod";
import { isRecord } from "../util";

const common = {
  /** How long a call may go without progress, in milliseconds. */
  timeout: z.number().optional(),
  /** Stands for the command line or URL in messages, where that holds a secret. */
  label: z.string().optional(),
};

const localServer = z.object({
  ...common,
  type: z.literal("stdio").optional(),
  command: z.string().min(1),
  args: z.array(z.coerce.string()).default([]),
  /** Null takes a variable away. */
  env: z.record(z.string(), z.coerce.string().nullable()).default({}),
  envFile: z.string().optional(),
  cwd: z.string().optional(),
});

const remoteServer = z.object({
  ...common,
  type: z.enum(["http", "streamable-http", "streamableHttp", "sse"]).optional(),
  url: z.url({ protocol: /^https?$/ }),
  headers: z.record(z.string(), z.string()).default({}),
  /** For an authorization server that does not register clients by itself. */
  oauth: z
    .object({ clientId: z.string(), clientSecret: z.string(), callbackPort: z.int().min(1).max(65_535) })
    .partial()
    .default({}),
});

export type LocalServer = z.output<typeof localServer>;
export type RemoteServer = z.output<typeof remoteServer>;
export type Definition = LocalServer | RemoteServer;
/** A server as people write it. */
export type McpServerDefinition = z.input<typeof localServer> | z.input<typeof remoteServer>;

export function parseDefinition(written: unknown): Definition {
  if (!isRecord(written) || "command" in written === "url" in written) {
    throw new Error('The definition needs either a "command" or a "url".');
  }
  const parsed = ("url" in written ? remoteServer : localServer).safeParse(written);
  if (!parsed.success) throw new Error(`The definition is not valid:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}
