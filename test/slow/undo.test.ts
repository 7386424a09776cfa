import { checkInterleavings } from "../unit/changes/interleavings.cases";

describe("thousands of interleavings of edits, commands, keep, undo and redo", function () {
  this.timeout(900_000);
  checkInterleavings({ seed: 7, numRuns: 2000 });
});
