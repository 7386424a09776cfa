import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT, which } from "../../scripts/project";
import { confined } from "../eval/confine";
import { applyPatches, faultOf, prepare, sourceOf } from "../eval/repository";
import { SETS } from "../eval/tasks";
import { downloadEnv } from "../support/setup";
import { tempFolder } from "../support/temp";

(which("bwrap") ? describe : describe.skip)("the tasks of npm run eval", function () {
  this.timeout(120_000);

  it("run where only the scratch folder can be changed, and the checks cannot be read", async () => {
    const [scratch, other] = [tempFolder({ "project/a": "" }), tempFolder()];
    const works = async (command) => (await confined(scratch, ["sh", "-c", command], { readable: [other] })).ok;
    assert.ok(await works("touch b"));
    assert.ok(existsSync(join(scratch, "project/b")));
    assert.ok(await works(`ls ${other}`));
    assert.ok(!(await works(`touch ${other}/b`)));
    assert.ok(!(await works(`ls ${ROOT}`)));
  });

  for (const task of Object.values(SETS).flat()) {
    it(`${task.name} is unsolved at first${task.solution ? ", and its solution passes" : ""}`, async () => {
      const scratch = await prepare(task, await sourceOf(task.project, downloadEnv));
      assert.ok(await faultOf(task, scratch, task.prompt));
      if (!task.solution) return;
      applyPatches(join(scratch, "project"), task.solution);
      assert.equal(await faultOf(task, scratch, ""), undefined);
    });
  }
});
