// What the agent adds between a model's replies, beside what the baseline adds.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { VSIX } from "../../scripts/vsix";
import { type Editor, startEditor } from "../support/editor";
import { bundleExtension } from "../support/editor/extension";
import { call, hold, type ModelServer, modelServer } from "../support/model-server";
import { until } from "../support/until";
import { fileName, markdown, median, now, percentile, printTable, profiled, range, repository, round } from "./measure";
import { idle, inPanel, keepTimes, watchFor } from "./page";
import { openingTimes } from "./stored";

const TOOLS = ["Grep", "Read", "Edit", "Bash"];

/** Label, figure, unit, and the target as a factor on the baseline and an amount on top of it. */
const ROWS = [
  ["32 steps, from Enter", "steps", "ms", 3, 0],
  ["Enter to first request", "firstRequest", "ms", 2, 0],
  ...TOOLS.map((tool) => [`${tool} step`, tool, "ms", 1, 30]),
  ["Read step after 160 turns", "lateRead", "ms", 3, 0],
  ["Delta to DOM, 95th percentile", "delta", "ms", 1, 28],
  ["Workbench shown to chat usable", "usable", "ms", 1.2, 0],
  ["Extension host memory after 32 steps", "memory", "MB", 1, 60],
];

/** Sends a message, plays the replies, and gives how long the extension took before each request. */
async function converse(editor: Editor, model: ModelServer, replies): Promise<number[]> {
  const first = model.requests.length;
  model.script(...replies, "Done.");
  await editor.send("Go on.");
  await until(() => model.rejected.length > 0 || model.requests[first + replies.length]?.endedAt, 180_000);
  assert.deepEqual(model.rejected, []);
  await idle(editor);
  const requests = model.requests.slice(first);
  const failures = requests.flatMap((request) => request.results).filter((result) => result.isError);
  assert.deepEqual(failures, []);
  const enterAt = await inPanel(editor, () => globalThis.enterAt);
  return requests.map((request, index) => request.time - (requests[index - 1]?.endedAt ?? enterAt));
}

async function eightRounds(editor: Editor, model: ModelServer) {
  const targets = range(8).map((index) => 1000 + index * 111);
  const replies = targets.flatMap((target) => [
    call("Grep", { pattern: `needle${target};` }),
    call("Read", { file_path: fileName(target) }),
    call("Edit", { file_path: fileName(target), old_string: `needle${target};`, new_string: `thread${target};` }),
    call("Bash", { command: `echo round ${target}` }),
  ]);
  const [firstRequest, ...steps] = await converse(editor, model, replies);
  for (const [index, target] of targets.entries()) {
    const [grep, read, , bash] = model.requests.slice(1 + index * 4).map((request) => request.results[0].text);
    assert.ok(grep.includes(fileName(target)) && read.includes(`needle${target};`) && bash.includes(`round ${target}`));
    assert.match(editor.read(fileName(target)), /thread/);
  }
  return {
    firstRequest,
    steps: steps.reduce((sum, step) => sum + step, firstRequest),
    ...Object.fromEntries(TOOLS.map((tool, index) => [tool, median(steps.filter((_, step) => step % 4 === index))])),
    bytes: model.requests[0].bytes,
  };
}

async function longChat(editor: Editor, model: ModelServer) {
  const replies = range(150).map((turn) => ({ text: markdown(turn), ...call("Read", { file_path: fileName(turn) }) }));
  const [, ...steps] = await converse(editor, model, replies);
  return { lateRead: median(steps.slice(160 - 32)) };
}

async function stream(editor: Editor, model: ModelServer) {
  const words = range(200).map((index) => `word${index}x`);
  const gates = words.map(() => hold());
  const seen = await watchFor(editor, words);
  const next = model.requests.length;
  model.script({ text: words.flatMap((word, index) => [gates[index], `${word} `]) });
  await editor.send("Talk.");
  await model.request(next);
  const sent = [];
  for (const gate of gates) {
    await sleep(15);
    sent.push(now());
    gate.release();
  }
  const delays = (await seen()).map((time, index) => time - sent[index]);
  return { delta: percentile(delays, 0.95) };
}

async function measure(baseline: string | undefined, profile: boolean) {
  const model = await modelServer();
  const editor = await startEditor({
    folders: [repository(2000, 60)],
    env: model.env,
    settings: { "askAgent.permissionMode": "bypassPermissions", "askAgent.maxTurns": 1000 },
    builtins: ["git", "git-base"],
    chat: false,
    inEveryFrame: keepTimes,
    ...(baseline && { askAgent: false, extensions: [baseline] }),
  });
  const phase = (name, body) => (profile ? profiled(editor, name, body) : body());
  try {
    await phase("start", async () => {
      await editor.execute(baseline ? "baseline.chat.focus" : "askAgent.chat.focus");
      await editor.composer.waitFor();
      // The time that a person takes to type, in which the editor finishes starting.
      await sleep(3000);
    });
    const shownAt = () => globalThis.shownAt;
    return {
      usable: (await inPanel(editor, shownAt)) - (await editor.page.evaluate(shownAt)),
      ...(await phase("32 steps", () => eightRounds(editor, model))),
      memory: (await editor.evaluate(() => process.memoryUsage.rss())) / 1e6,
      ...(await phase("150 turns", () => longChat(editor, model))),
      ...(await phase("200 deltas", () => stream(editor, model))),
      ...(!baseline && (await phase("opening", () => openingTimes(editor, model)))),
    };
  } catch (error) {
    console.log(`Screenshot: ${await editor.screenshot("failed-bench")}`);
    throw error;
  } finally {
    await editor.close();
    await model.close();
  }
}

export async function benchSteps({ runs, profile }): Promise<void> {
  const contributes = {
    viewsContainers: { activitybar: [{ id: "baseline", title: "Baseline", icon: "$(dashboard)" }] },
    views: { baseline: [{ id: "baseline.chat", type: "webview", name: "Chat" }] },
  };
  const extension = await bundleExtension(
    "baseline",
    { contributes },
    { entryPoints: [join(__dirname, "baseline.ts")] },
  );
  const baseline = [];
  const ours = [];
  for (const _ of range(runs)) {
    baseline.push(await measure(extension, false));
    ours.push(await measure(undefined, profile));
  }

  const met = (value, limit) => (value <= limit ? "yes" : "no");
  const rows = ROWS.map(([label, key, unit, factor, extra]) => {
    const [base, value] = [baseline, ours].map((results) => median(results.map((result) => result[key])));
    const target = extra ? `baseline + ${extra} ${unit}` : `${factor} × baseline`;
    const figures = [`${round(base)} ${unit}`, `${round(value)} ${unit}`, (value / base).toFixed(2)];
    return [label, ...figures, target, met(value, base * factor + extra)];
  });
  const [brief, huge] = ["openBrief", "openHuge"].map((key) => median(ours.map((result) => result[key])));
  const opening = [`${round(brief)} ms with 50`, `${round(huge)} ms`, (huge / brief).toFixed(2)];
  const [request, vsix] = [ours[0].bytes / 1e3, statSync(VSIX).size / 1e6];
  printTable(
    ["", "Baseline", "Ask Agent", "Ratio", "Target", "Met"],
    [
      ...rows,
      ["Opening a chat of 5,000 messages", ...opening, "2 × a chat of 50", met(huge, brief * 2)],
      ["First request, default tools", "", `${request.toFixed(1)} KB`, "", "10 KB", met(request, 10)],
      ["VSIX", "", `${vsix.toFixed(2)} MB`, "", "2.5 MB", met(vsix, 2.5)],
    ],
  );
}
