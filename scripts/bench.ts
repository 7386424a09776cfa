// npm run bench [-- steps | wide] [--runs n] [--grep text] [--profile]. It prints Markdown tables.
import { parseArgs } from "node:util";
import { machine } from "../test/bench/measure";
import { benchSteps } from "../test/bench/steps";
import { prepareEditor } from "./editor/prepare";
import { main } from "./project";

main(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { runs: { type: "string", default: "3" }, grep: { type: "string" }, profile: { type: "boolean" } },
  });
  const options = { ...values, runs: Number(values.runs) };
  console.log(machine());
  await prepareEditor();
  await benchSteps(options);
  process.exit(0);
});
