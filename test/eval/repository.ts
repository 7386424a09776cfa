// A task's scratch repository, and the judgement of what became of it.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cached, run } from "../../scripts/project";
import { tempFolder, writeFiles } from "../support/temp";
import { confined } from "./confine";
import type { Patch, Project, Task } from "./task";

/** The folder of a project's files. A package is downloaded once. */
export async function sourceOf(project: Project, env = process.env): Promise<string> {
  if ("files" in project) return tempFolder(project.files);
  const spec = "npm" in project ? project.npm : project.pypi;
  return cached(`eval-${spec.replace(/[^\w.]+/g, "-")}`, async (folder) => {
    if ("npm" in project) {
      const download = tempFolder();
      await run("npm", ["pack", "--silent", "--pack-destination", download, spec], env);
      await run("tar", ["-xzf", join(download, readdirSync(download)[0]), "-C", folder, "--strip-components=1"], env);
    } else {
      await run("python3", ["-m", "pip", "install", "-qq", "--no-deps", "--no-compile", "-t", folder, spec], env);
      for (const name of readdirSync(folder).filter((name) => name === "bin" || name.endsWith(".dist-info"))) {
        rmSync(join(folder, name), { recursive: true });
      }
    }
  });
}

/** Makes a scratch folder with the task's repository in it, under `project`. */
export async function prepare(task: Task, source: string): Promise<string> {
  const scratch = tempFolder();
  const project = join(scratch, "project");
  cpSync(source, project, { recursive: true, filter: (path) => !path.endsWith(".installed") });
  applyPatches(project, task.plant);
  const commit =
    "git init -qb main && git add -A && git -c user.name=Test -c user.email=test@example.invalid commit -qm Start";
  const { ok, output } = await confined(scratch, ["sh", "-c", commit]);
  if (!ok) throw new Error(`The repository of ${task.name} could not be made: ${output}`);
  return scratch;
}

export function applyPatches(project: string, patches: Patch[] = []): void {
  for (const [path, old, text] of patches) {
    const before = existsSync(join(project, path)) ? readFileSync(join(project, path), "utf8") : "";
    if (!before.includes(old)) throw new Error(`${path} does not hold ${old}`);
    writeFiles(project, { [path]: old ? before.split(old).join(text) : before + text });
  }
}

/** Why the task is not solved, or undefined if it is. The check runs the model's code, so it is confined too. */
export async function faultOf(task: Task, scratch: string, answer: string): Promise<string | undefined> {
  const status = await confined(scratch, ["git", "status", "--porcelain", "--untracked-files=all"]);
  if (!status.ok) return "the repository is broken";
  const changed = status.output
    .split("\n")
    .filter(Boolean)
    .map((line) => line.slice(3));
  const stray = changed.filter((path) => !task.solution?.some(([allowed]) => allowed === path));
  if (stray.length > 0) return `changed ${stray.join(", ")}`;
  if (task.answer && !task.answer.test(answer)) return "wrong answer";
  if (task.check && !(await confined(scratch, ["sh", "-ec", task.check])).ok) {
    return changed.length > 0 ? "the check fails" : "changed nothing";
  }
  return undefined;
}
