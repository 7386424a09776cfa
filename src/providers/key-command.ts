import { homedir } from "node:os";
import { ProviderError } from "../agent/provider";
import { brief, messageOf } from "../util";
import { Processes } from "../workspace/processes";
import { childEnv, findShell } from "../workspace/program";
import { scriptLaunch } from "../workspace/script";
import { KEY_VARIABLES } from "./presets";

/** Short-lived tokens that stand in for a key. */
export interface Tokens {
  /** Gives another than `refused`, if it can. */
  get(refused?: string): Promise<string>;
  /** The last one given, so that it can be kept out of messages. */
  last?: string;
}

const COMMAND_SECONDS = 60;

/** The token that a command prints. It is kept in memory until a server refuses it. */
export function commandTokens(command: string): Tokens {
  let running: Promise<string> | undefined;
  const tokens: Tokens = {
    async get(refused) {
      if (!running && tokens.last && tokens.last !== refused) return tokens.last;
      running ??= run(command).finally(() => {
        running = undefined;
      });
      tokens.last = await running;
      return tokens.last;
    },
  };
  return tokens;
}

/** It runs in the home folder, so that no file of a project can stand in for a program. */
async function run(command: string): Promise<string> {
  const failure = (what: string): ProviderError => new ProviderError("request", `The apiKeyCommand ${what}`);
  const processes = new Processes();
  const { file, args, ...options } = scriptLaunch(findShell(), command, childEnv(KEY_VARIABLES));
  const signal = AbortSignal.timeout(COMMAND_SECONDS * 1000);
  const { code, stdout, stderr } = await processes
    .run(file, args, { ...options, cwd: homedir(), signal })
    .catch((error) => {
      throw failure(signal.aborted ? `took over ${COMMAND_SECONDS} seconds.` : `did not start: ${messageOf(error)}`);
    })
    .finally(() => processes.close());
  const token = stdout.trim().replace(/^Bearer /, "");
  if (code !== 0) {
    // A script that traces its steps prints the token there too.
    const said = (token ? stderr.replaceAll(token, "…") : stderr).replace(/[\w.+/=~-]{24,}/g, "…");
    throw failure(`ended with ${code}. ${brief(said, 400)}`.trim());
  }
  if (!/^[!-~]+$/.test(token)) throw failure("must print a token, and nothing else.");
  return token;
}
