import { SKIPPED_FOLDERS } from "../files/listing";
import { diskPath } from "../files/paths";
import type { Host } from "../ports";
import type { Ripgrep } from "../ports/files";
import type { Processes } from "./processes";

/** Undefined where ripgrep is missing, cannot see the folder, or may not start because the workspace is untrusted. */
export function ripgrepIn(host: Host, processes: Processes, folderUri: string): Ripgrep | undefined {
  const cwd = diskPath(folderUri);
  const found = cwd !== undefined && host.trusted() ? host.files.ripgrep(folderUri) : undefined;
  if (!found) return undefined;
  const common = ["--no-config", "--hidden", "--no-messages", "--null", "--path-separator=/"];
  common.push(...SKIPPED_FOLDERS.map((name) => `--glob=!${name}`));
  // Enough to find the user's global ignore file, and no key.
  const { HOME, USERPROFILE, XDG_CONFIG_HOME, SystemRoot } = process.env;
  const env = { HOME, USERPROFILE, XDG_CONFIG_HOME, SystemRoot };

  return {
    async *run(args, signal, { input, unreadable } = {}) {
      const encoding = found.encoding && input === undefined ? [`--encoding=${found.encoding}`] : [];
      const { child } = processes.start(found.program, [...common, ...encoding, ...args], { cwd, env, signal });
      let complaint = "";
      const closed = new Promise<number | null>((resolve) => child.on("close", resolve));
      child.on("error", (error) => {
        complaint = error.message;
      });
      child.stderr?.setEncoding("utf8").on("data", (text: string) => {
        complaint = (complaint + text).slice(0, 2000);
      });
      // It may stop reading early, and then says why on stderr.
      child.stdin?.on("error", () => {}).end(input);
      try {
        yield* child.stdout?.setEncoding("utf8") ?? [];
        const code = await closed;
        signal.throwIfAborted();
        if (code === 0 || code === 1) return;
        if (complaint) throw new Error(complaint.trim());
        // A failure with nothing to say means that some file could not be opened.
        unreadable?.();
      } finally {
        child.kill();
      }
    },
  };
}
