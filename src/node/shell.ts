import type { Shell } from "../ports/shell";
import { KEY_VARIABLES } from "../providers/presets";
import { childEnv, localShell } from "../shell/program";

export function nodeShell(): Shell {
  return localShell(() => childEnv(KEY_VARIABLES));
}
