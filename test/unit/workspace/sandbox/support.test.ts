import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { ROOT } from "../../../../scripts/project";

const ASK = `const { SandboxSupport } = require("./src/workspace/sandbox/support");
  const { Processes } = require("./src/workspace/processes");
  new SandboxSupport(new Processes(), { warn() {} }).problem({ enabled: true }).then(console.log);`;

describe("a machine without a sandbox", () => {
  before(function () {
    if (process.platform !== "linux") this.skip();
  });

  /** What is said after `breakage`, which happens in namespaces of its own. */
  function problemAfter(breakage) {
    const shell = ["sh", "-c", `${breakage} && exec "$@"`, "sh", process.execPath, "--require=tsx/cjs", "-e", ASK];
    return execFileSync("unshare", ["--map-root-user", "--mount", ...shell], { cwd: ROOT, encoding: "utf8" });
  }

  it("says what to install", () => {
    const hide = 'for path in $(which -a bwrap); do mount --bind /dev/null "$path"; done';
    assert.match(problemAfter(hide), /^bubblewrap is not installed.*apt install bubblewrap/);
  });

  it("gives bubblewrap's own words and a remedy where namespaces are refused", () => {
    const said = problemAfter("echo 0 > /proc/sys/user/max_user_namespaces");
    assert.match(said, /^It cannot start \(bwrap: .*namespace.*\)\. .*(sysctl|container|AppArmor)/);
  });
});
