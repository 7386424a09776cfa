import { writeFileSync } from "node:fs";
import Mocha from "mocha";

/** Mocha's usual output, and the counts in a file, so that `npm test` can add up its levels. */
module.exports = class extends Mocha.reporters.Spec {
  constructor(runner, options) {
    super(runner, options);
    runner.once("end", () => {
      const count = { passed: runner.stats.passes, failed: runner.stats.failures };
      writeFileSync(options.reporterOption.countFile, JSON.stringify(count));
    });
  }
};
