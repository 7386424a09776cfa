import { walk } from "../e2e/drafts.cases";
import { usePanel } from "../support/panel";

describe("long walks through the panel", () => {
  const panel = usePanel({});
  for (const seed of [1, 2, 3, 4]) {
    it(`loses and repeats nothing with seed ${seed}`, () => walk(panel, seed, 100)).timeout(900_000);
  }
});
