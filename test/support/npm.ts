import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { downloadEnv } from "./setup";

/** Runs npm as the developer has set it up, since it must reach their registry. Gives what it printed. */
export async function npm(cwd: string, ...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)("npm", [...args, "--no-audit", "--no-fund"], { cwd, env: downloadEnv });
  return stdout.trim();
}
