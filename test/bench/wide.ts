// Runs each case through the library, the terminal front and the panel, each time in a new process.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { OUTPUT, ROOT } from "../../scripts/project";
import { startEditor } from "../support/editor";
import { freshEnv } from "../support/env";
import { type ModelServer, modelServer } from "../support/model-server";
import { tempFolder } from "../support/temp";
import { CASES, type Work } from "./cases";
import { now, printTable, profiled, round } from "./measure";
import { idle, watchFor } from "./page";

/** Sent as text to the process that is measured. It leaves a function there that gives the figures so far. */
function startProbe(): void {
  let last = performance.now();
  let block = 0;
  const tick = () => {
    block = Math.max(block, performance.now() - last);
    last = performance.now();
  };
  setInterval(tick, 2).unref();
  globalThis.figures = () => {
    tick();
    return { block, memory: process.resourceUsage().maxRSS / 1000 };
  };
}

async function inProcess(args: string[], cwd: string, env, profile: string | undefined) {
  const scratch = tempFolder({
    // The probe starts once the program is loaded, which is not a block that a user would notice.
    "probe.cjs": `globalThis.__name ??= (value) => value; setImmediate(${startProbe});
      process.on("exit", () => require("fs").writeFileSync(__dirname + "/figures", JSON.stringify(figures())));`,
  });
  const flags = ["--require", join(scratch, "probe.cjs")];
  if (profile) {
    const name = `${profile.replace(/\W+/g, "-")}.cpuprofile`;
    flags.push("--cpu-prof", `--cpu-prof-dir=${join(OUTPUT, "profiles")}`, `--cpu-prof-name=${name}`);
  }
  const start = now();
  const options = { cwd, env: freshEnv(env), maxBuffer: 1e9, timeout: 120_000 };
  const running = promisify(execFile)(process.execPath, [...flags, ...args], options);
  running.child.stdin.end();
  const { stdout } = await running.catch(({ stderr }) =>
    assert.fail(/Error: .*/.exec(stderr)?.[0] ?? "It did not end."),
  );
  assert.match(stdout, /Finished\./);
  return { time: now() - start, ...JSON.parse(readFileSync(join(scratch, "figures"), "utf8")) };
}

type Front = (work: Work, model: ModelServer, profile?: string) => Promise<{ time; memory; block } | undefined>;

const library: Front = async ({ folder, provider, mcpServers, inPanel }, model, profile) => {
  if (inPanel) return undefined;
  const options = { provider, baseUrl: model.url, model: model.model, mcpServers, permissionMode: "bypassPermissions" };
  const program = `const { query } = require(${JSON.stringify(join(ROOT, "dist/index.js"))});
    (async () => { for await (const event of query("Go.", ${JSON.stringify(options)})) if (event.type === "result") console.log(event.text); })();`;
  return inProcess([join(tempFolder({ "main.cjs": program }), "main.cjs")], folder, model.env, profile);
};

const terminal: Front = async ({ folder, provider, mcpServers, inPanel }, model, profile) => {
  if (inPanel || mcpServers) return undefined;
  const flags = [`--provider=${provider}`, `--base-url=${model.url}`, `--model=${model.model}`];
  const args = [join(ROOT, "dist/cli.js"), ...flags, "--permission-mode=bypassPermissions", "Go."];
  return inProcess(args, folder, model.env, profile);
};

const panel: Front = async ({ folder, provider, mcpServers, inPanel }, model, profile) => {
  const settings = {
    provider,
    baseUrl: model.url,
    model: model.model,
    mcpServers,
    permissionMode: "bypassPermissions",
  };
  const editor = await startEditor({
    folders: [folder],
    env: model.env,
    settings: Object.fromEntries(Object.entries(settings).map(([name, value]) => [`askAgent.${name}`, value])),
  });
  const turn = async () => {
    const seen = await watchFor(editor, ["Finished."]);
    await editor.send("Go.");
    await seen();
    await idle(editor);
  };
  try {
    // The time that a person takes to type, in which the editor finishes starting.
    await sleep(2000);
    const body = (await inPanel?.(editor, model)) ?? turn;
    const timed = async () => {
      await editor.evaluate(startProbe);
      const start = now();
      await body();
      return { time: now() - start, ...(await editor.evaluate(() => globalThis.figures())) };
    };
    return await (profile ? profiled(editor, profile, timed) : timed());
  } finally {
    await editor.close();
  }
};

async function measure(front: Front, work: Work, profile?: string) {
  const model = await modelServer({ key: false });
  model.env.ANTHROPIC_API_KEY = "made-up-key";
  try {
    if (work.replies) model.script(...work.replies, { text: [...(work.answer ?? []), "Finished."] });
    const figures = await front({ folder: tempFolder(), provider: "anthropic", ...work }, model, profile);
    assert.deepEqual(model.rejected, []);
    const failure = model.requests.flatMap((request) => request.results).find((result) => result.isError);
    assert.ok(!failure, failure?.text);
    if (figures && work.expect) assert.match(model.last.results[0].text, work.expect);
    return figures;
  } finally {
    await model.close();
  }
}

/** `grep` picks rows by their work and front, such as "diff.*panel". */
export async function benchWide({ grep = "", profile }): Promise<void> {
  const rows = [];
  for (const { name, unit, size, work } of CASES) {
    const sizes = [size, size * 10];
    for (const [label, front] of Object.entries({ library, terminal, panel })) {
      const title = `${name}, ${label}`;
      if (!new RegExp(grep, "i").test(title)) continue;
      const head = [name, `${sizes.map(round).join(" → ")} ${unit}`, label];
      try {
        const small = await measure(front, work(sizes[0]));
        if (!small) continue;
        const large = await measure(front, work(sizes[1]), profile && title);
        rows.push([
          ...head,
          ...["time", "memory", "block"].map((key) => `${round(small[key])} → ${round(large[key])}`),
        ]);
      } catch (error) {
        rows.push([...head, `Failed: ${error.message.replace(/\s+/g, " ").slice(0, 300)}`, "", ""]);
        process.exitCode = 1;
      }
      console.error(rows.at(-1).join("  "));
    }
  }
  printTable(["Work", "Size", "Front", "Time, ms", "Peak memory, MB", "Longest block, ms"], rows);
}
