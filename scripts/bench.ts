// npm run bench. It prints Markdown tables for docs/performance.md.
import { parseArgs } from "node:util";
import { machine } from "../test/bench/measure";
import { benchSandbox } from "../test/bench/sandbox";
import { benchSteps } from "../test/bench/steps";
import { benchWide } from "../test/bench/wide";
import { installSandbox } from "./editor/install";
import { prepareEditor } from "./editor/prepare";
import { main } from "./project";

main(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { runs: { type: "string", default: "3" }, grep: { type: "string" }, profile: { type: "boolean" } },
  });
  const options = { ...values, runs: Number(values.runs) };
  const bench = { steps: benchSteps, wide: benchWide, sandbox: benchSandbox }[positionals[0] ?? "steps"];
  if (!bench || !(options.runs >= 1))
    throw new Error("Usage: npm run bench -- [wide | sandbox] [--runs n] [--grep text] [--profile]");
  console.log(machine());
  await installSandbox();
  if (bench !== benchSandbox) await prepareEditor();
  await bench(options);
  process.exit();
});
