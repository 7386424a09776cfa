import { nodeHost } from "../../src/node/host";
import { decide } from "../../src/permissions/decide";
import { bashTool } from "../../src/tools/bash";

export function policyOf({ mode = "default", trusted = true, allow = [], ask = [], deny = [] } = {}) {
  return { mode, trusted, rules: { allow, ask, deny } };
}

/** Gives a function that prepares a command in `folder` and asks the gate about it. The command is never run. */
export function judgeOn(folder) {
  const { files, shell } = nodeHost([folder]);
  return async (
    command,
    { cwd, interactive, dialect = "bash", workspaceSetsEnv = false, sandbox, unconfined, ...policy } = {},
  ) => {
    const program = () => ({ path: dialect, dialect });
    const workspace = { files, shell: { ...shell, program, workspaceSetsEnv: () => workspaceSetsEnv, interact: true } };
    const turn = { workspace: { ...workspace, sandbox: { problem: async () => undefined } }, settings: () => ({}) };
    const { effects } = await bashTool.prepare({ command, cwd, interactive }, { turn });
    return decide("Bash", [{ ...effects[0], sandbox, unconfined }], policyOf(policy));
  };
}
