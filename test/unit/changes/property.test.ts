import { checkInterleavings } from "./interleavings.cases";

describe("any interleaving of edits, commands, keep, undo and redo", () => {
  checkInterleavings({ seed: 6, numRuns: 60 });
});
