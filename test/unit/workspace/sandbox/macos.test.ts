import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { Connections } from "../../../../src/workspace/sandbox/connections";
import { openMacOS } from "../../../../src/workspace/sandbox/macos";
import { tempFolder } from "../../../support/temp";

describe("the Seatbelt profile", () => {
  it("denies by default, and names the layout's paths", async function () {
    if (process.platform === "win32") this.skip();
    const root = tempFolder();
    const enclosure = await openMacOS({ connections: new Connections(), env: () => ({}) });
    const layout = { writable: [root], locked: [`${root}/.vscode`], hidden: [`${root}/[a]/.env`], replaced: new Map() };
    const { args, env } = await enclosure.launch({ shell: "/bin/sh", script: "echo my-script", env: {} }, layout, {});
    await enclosure.close();

    const rules = args[1].split(/\n(?=\((?:allow|deny) )/);
    const has = (start, path) => rules.some((rule) => rule.startsWith(start) && rule.includes(`(subpath "${path}")`));
    assert.match(args[1], /sandbox-exec.*\(deny default/s);
    assert.ok(has("(allow file-write*", root) && has("(allow file-write*", env.TMPDIR));
    assert.ok(has("(deny file-write*", `${root}/.vscode`) && has("(deny file-read*", `${root}/[a]/.env`));
    assert.doesNotMatch(args[1], /\(allow network\*\)/);
    assert.deepEqual([args.join().includes("my-script"), env.ASK_AGENT_SCRIPT_0], [false, "echo my-script"]);
    assert.equal(existsSync(enclosure.folder), false);
  });
});
