import { execFileSync } from "node:child_process";
import { cpus, loadavg } from "node:os";
import { join } from "node:path";
import { OUTPUT } from "../../scripts/project";
import type { Editor } from "../support/editor";
import { freshEnv } from "../support/env";
import { tempFolder, writeFiles } from "../support/temp";

/** Milliseconds since 1970, with a fraction: the clock that the model server, the host and the page share. */
export const now = () => performance.timeOrigin + performance.now();

export const range = (count: number) => Array.from({ length: count }, (_, index) => index);

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export const median = (values: number[]) => percentile(values, 0.5);

export const round = (value: number) => value.toLocaleString("en", { maximumFractionDigits: value < 20 ? 1 : 0 });

export function printTable(head: string[], rows: string[][]): void {
  const lines = [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`\n${lines.join("\n")}\n`);
}

export function machine(): string {
  const load = loadavg()[0].toFixed(1);
  return `${cpus().length} cores of ${cpus()[0].model}, Node ${process.versions.node}, load ${load} at the start`;
}

export const fileName = (index: number) => `dir${Math.floor(index / 100)}/file${index}.txt`;

export const markdown = (turn) => `## Finding ${turn}

The **next** file is \`${fileName(turn)}\`, for two reasons:

- it follows the last one
- it has not been read

\`\`\`ts
const turn = ${turn};
\`\`\`
`;

/** A committed git repository of text files, each with one line that holds `needle<index>;`. */
export function repository(count: number, lines: number): string {
  const folder = tempFolder();
  for (const index of range(count)) {
    const text = range(lines).map((line) => (line === 1 ? `needle${index};` : `Line ${line} of text file ${index}.`));
    writeFiles(folder, { [fileName(index)]: `${text.join("\n")}\n` });
  }
  const env = freshEnv();
  for (const args of [["init"], ["add", "."], ["-c", "gc.auto=0", "commit", "-qm", "Start"]]) {
    execFileSync("git", args, { cwd: folder, env });
  }
  return folder;
}

/** Runs `body` under the extension host's CPU profiler, saves the profile, and prints where the time went. */
export async function profiled<T>(editor: Editor, name: string, body: () => Promise<T>): Promise<T> {
  await editor.evaluate(async () => {
    globalThis.profiler = new (require("node:inspector/promises").Session)();
    globalThis.profiler.connect();
    await globalThis.profiler.post("Profiler.enable");
    await globalThis.profiler.post("Profiler.setSamplingInterval", { interval: 250 });
    await globalThis.profiler.post("Profiler.start");
  });
  const result = await body();
  const { profile } = await editor.evaluate(() => globalThis.profiler.post("Profiler.stop"));
  const file = `${name.replace(/\W+/g, "-")}.cpuprofile`;
  writeFiles(join(OUTPUT, "profiles"), { [file]: JSON.stringify(profile) });

  const frames = new Map(profile.nodes.map(({ id, callFrame }) => [id, callFrame]));
  const times = new Map<string, number>();
  for (const [index, id] of profile.samples.entries()) {
    const { functionName, url } = frames.get(id);
    const place = `${functionName || "(anonymous)"} ${url.split("/").at(-1)}`;
    times.set(place, (times.get(place) ?? 0) + profile.timeDeltas[index] / 1000);
  }
  const top = [...times].sort((a, b) => b[1] - a[1]).slice(0, 15);
  printTable(
    [`Own time in .cache/profiles/${file}`, "ms"],
    top.map(([place, time]) => [place, round(time)]),
  );
  return result;
}
