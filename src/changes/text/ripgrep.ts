import { spawn } from "node:child_process";
import type { Host } from "../../ports";
import type { Place } from "../../ports/files";
import { diskPath } from "./paths";

/** Folders that no search enters unless it starts inside them. */
export const SKIPPED_FOLDERS = [".git", "node_modules"];

export interface Ripgrep {
  /** The output in pieces. The process ends when the caller stops reading. `input` is what it gets on stdin. */
  run(args: string[], signal: AbortSignal, input?: string): AsyncIterable<string>;
}

/** Undefined where ripgrep is missing, cannot see the folder, or may not start because the workspace is untrusted. */
export async function ripgrepIn(host: Host, folder: Pick<Place, "uri">): Promise<Ripgrep | undefined> {
  const cwd = diskPath(folder.uri);
  const found = cwd !== undefined && host.trusted() ? await host.files.ripgrep(folder.uri) : undefined;
  if (!found) return undefined;
  const common = ["--no-config", "--hidden", "--no-require-git", "--no-messages", "--null", "--path-separator=/"];
  common.push(...SKIPPED_FOLDERS.map((name) => `--glob=!${name}`));
  // Enough to find the user's global ignore file, and no key.
  const { HOME, USERPROFILE, XDG_CONFIG_HOME, SystemRoot } = process.env;
  const env = { HOME, USERPROFILE, XDG_CONFIG_HOME, SystemRoot };

  return {
    async *run(args, signal, input) {
      const encoding = found.encoding && input === undefined ? [`--encoding=${found.encoding}`] : [];
      const child = spawn(found.program, [...common, ...encoding, ...args], { cwd, env, signal, windowsHide: true });
      let complaint = "";
      const closed = new Promise<number | null>((resolve) => child.on("close", resolve));
      child.on("error", (error) => {
        complaint = error.message;
      });
      child.stderr.setEncoding("utf8").on("data", (text: string) => {
        complaint = (complaint + text).slice(0, 2000);
      });
      // It may stop reading early, and then says why on stderr.
      child.stdin.on("error", () => {}).end(input);
      try {
        yield* child.stdout.setEncoding("utf8");
        const code = await closed;
        signal.throwIfAborted();
        // A failure with nothing to say means that some file could not be opened, which spoils no search.
        if (code !== 0 && code !== 1 && complaint) throw new Error(complaint.trim());
      } finally {
        child.kill();
      }
    },
  };
}
