import { spawn } from "node:child_process";
import type { Host } from "../../ports";
import type { Place } from "../../ports/files";
import { diskPath } from "./paths";

/** Folders that no search enters unless it starts inside them. */
export const SKIPPED_FOLDERS = [".git", "node_modules"];

export interface Ripgrep {
  /** Hands the output on in pieces until `take` returns false. `input` is searched in place of files. */
  run(args: string[], take: (output: string) => boolean, signal: AbortSignal, input?: string): Promise<void>;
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

  const run: Ripgrep["run"] = (args, take, signal, input) =>
    new Promise((resolve, reject) => {
      const encoding = found.encoding && input === undefined ? [`--encoding=${found.encoding}`] : [];
      const child = spawn(found.program, [...common, ...encoding, ...args], { cwd, env, signal, windowsHide: true });
      let complaint = "";
      child.on("error", (error) => reject(signal.aborted ? signal.reason : error));
      // Code 2 with nothing to say means that some file could not be opened, which fails no search.
      child.on("close", (code) => (code === 2 && complaint ? reject(new Error(complaint.trim())) : resolve()));
      child.stdin.on("error", () => {}).end(input);
      child.stderr.setEncoding("utf8").on("data", (text: string) => {
        complaint = (complaint + text).slice(0, 2000);
      });
      child.stdout.setEncoding("utf8").on("data", (text: string) => {
        if (!child.killed && !take(text)) child.kill();
      });
    });
  return { run };
}
