import { spawn } from "node:child_process";
import { once } from "node:events";
import { pathToFileURL } from "node:url";
import { freshEnv } from "./env";

/** The flags that let a Node process load the sources, whatever its folder. */
export const FROM_SOURCE = [`--import=${pathToFileURL(require.resolve("tsx"))}`];

/** Starts a program in a fresh environment. `input` is written and ended; without it, standard input stays open. */
export function startProgram(program: string, args: string[], { cwd, env = {}, input = undefined }) {
  const child = spawn(program, args, { cwd, env: freshEnv(env) });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  if (input !== undefined) child.stdin.end(input);
  const stop = () => child.kill("SIGKILL");
  process.once("exit", stop);
  const ended = once(child, "close").then(([code]) => {
    process.off("exit", stop);
    return { code, ...output };
  });
  return { child, output, ended };
}
